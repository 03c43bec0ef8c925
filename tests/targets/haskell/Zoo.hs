{-# LANGUAGE BangPatterns, CPP, MagicHash, UnboxedTuples #-}
-- A heap with a known number of closures behind every kind of holder. Each holder has a
-- constructor of its own. The program answers lines, and ends with its input.
module Main (main) where

import Control.Concurrent
import Control.Concurrent.STM
import Control.Exception
import Control.Monad
import Data.IORef
import qualified Data.Map.Strict as Map
import Foreign
import Foreign.C.Types
import GHC.Arr (listArray)
import GHC.Compact
import GHC.Conc (BlockReason (..), ThreadStatus (..), threadStatus, unsafeIOToSTM)
import GHC.Exts
import GHC.IO (IO (..))
import GHC.Stats
import System.IO
import System.IO.Unsafe
import System.Mem
import System.Mem.Weak

data Entry = Entry !Int !Int
data InMap = InMap !Int
data InCaf = InCaf !Int
data InArray = InArray !Int
data InSmallArray = InSmallArray !Int
data InStablePtr = InStablePtr !Int
data InWeak = InWeak !Int
data InDeadWeak = InDeadWeak !Int
data InThunk = InThunk !Int
data InFunction = InFunction !Int
data InPap = InPap !Int
data InSelector = InSelector !Int
data InApStack = InApStack !Int
data InFrame = InFrame !Int
data InHandler = InHandler !Int
data InMVar = InMVar !Int
data InTVar = InTVar !Int
data InTransaction = InTransaction !Int
data InContinuation = InContinuation !Int
data InCompact = InCompact !Int
data Garbage = Garbage !Int
data Fresh = Fresh !Int
data Bytes = Bytes (MutableByteArray# RealWorld)
data Small a = Small (SmallMutableArray# RealWorld a)

foreign import ccall unsafe "usleep" unsafeSleep :: CUInt -> IO CInt

-- A list with nothing left to evaluate.
many :: Int -> (Int -> a) -> IO [a]
many count make = go count []
  where
    go 0 list = return list
    go n list = evaluate (make n) >>= \item -> go (n - 1) (item : list)
{-# NOINLINE many #-}

-- The compiler cannot see that these do not look at their arguments.
touch :: a -> IO ()
touch value = IO (\s -> (# touch# value s, () #))
{-# NOINLINE touch #-}

three :: a -> Double# -> Int -> Int
three held _ n = unsafePerformIO (touch held >> return n)
{-# NOINLINE three #-}

pairOf :: a -> (a, Int)
pairOf held = unsafePerformIO (touch held >> return (held, 1))
{-# NOINLINE pairOf #-}

caf :: [InCaf]
caf = unsafePerformIO (many 1003 InCaf)
{-# NOINLINE caf #-}

newBytes :: Bool -> Int -> IO Bytes
newBytes pinned (I# size) = IO $ \s ->
  case (if pinned then newPinnedByteArray# size s else newByteArray# size s) of
    (# s', bytes #) -> (# s', Bytes bytes #)

newSmall :: a -> IO (Small a)
newSmall item = IO $ \s -> case newSmallArray# 5# item s of (# s', array #) -> (# s', Small array #)

-- Runs the action in a thread, until it calls its argument and blocks there for good.
park :: MVar () -> (IO () -> IO ()) -> IO ThreadId
park gate action = do
  arrived <- newEmptyMVar
  thread <- forkIO (action (putMVar arrived () >> readMVar gate))
  takeMVar arrived
  return thread

-- The stack takes several chunks.
descend :: IO () -> Int -> IO ()
descend wait 0 = wait
descend wait depth = do
  item <- evaluate (noinline InFrame depth)
  descend wait (depth - 1)
  touch item

-- A thunk that was interrupted keeps its frames.
interrupted :: MVar () -> IO (IORef ())
interrupted gate = do
  arrived <- newEmptyMVar
  thunk <- newIORef $ unsafeDupablePerformIO $ do
    held <- many 1012 InApStack
    putMVar arrived ()
    readMVar gate
    touch held
  thread <- forkIO (readIORef thunk >>= evaluate)
  takeMVar arrived
  killThread thread
  return thunk

continuation :: IO (IORef (IO () -> IO ()))
#if __GLASGOW_HASKELL__ >= 906
continuation = do
  slot <- newIORef id
  let run (IO action) = action
      body tag = do
        held <- many 1018 InContinuation
        IO (control0# tag (\k -> run (writeIORef slot (\resume -> IO (k (run resume))))))
        touch held
  IO (\s -> case newPromptTag# s of (# s', tag #) -> prompt# tag (run (body tag)) s')
  return slot
#else
continuation = many 1018 InContinuation >>= \held -> newIORef (>> touch held)
#endif

populate :: MVar () -> IO [IO ()]
populate gate = do
  let keep make = fmap touch (make >>= evaluate)
      lazily make = keep (make >>= newIORef)
  key <- newIORef ()
  _ <- evaluate caf
  _ <- many 1006 InStablePtr >>= newStablePtr
  _ <- many 1007 InWeak >>= \value -> mkWeak key value Nothing
  _ <- park gate (`descend` 20000)
  _ <- park gate $ \wait -> do
    held <- many 1014 InHandler
    wait `catch` \e -> touch (held, e :: SomeException)
  written <- newTVarIO []
  never <- newTVarIO False
  -- Only the log of an unfinished transaction has this list.
  _ <- park gate $ \wait -> atomically $ do
    unsafeIOToSTM (many 1017 InTransaction) >>= writeTVar written
    unsafeIOToSTM wait
  waiter <- forkIO (atomically (readTVar never >>= check))
  let awaitBlocked = threadStatus waiter >>= \status ->
        unless (status == ThreadBlocked BlockedOnSTM) (yield >> awaitBlocked)
  awaitBlocked
  sequence
    [ keep (many 100000 (\n -> Entry n n))
    , keep (Map.fromList . zip [1000 :: Int ..] <$> many 1002 InMap)
    , keep (listArray (1 :: Int, 200000) <$> many 200000 InArray)
    , keep (many 1005 InSmallArray >>= newSmall)
    , lazily ((\held -> three held 1.0## (length held)) <$> many 1008 InThunk)
    , keep ((\held -> \n -> three held 2.0## (n + 1)) <$> many 1009 InFunction)
    , keep ((\held -> noinline three held 3.0##) <$> many 1010 InPap)
    , keep (many 1011 InSelector >>= \held -> let pair = pairOf held in touch pair >> newIORef (fst pair))
    , keep (interrupted gate)
    , keep (many 1015 InMVar >>= newMVar)
    , keep (many 1016 InTVar >>= newTVarIO)
    , keep continuation
    , keep (many 50000 InCompact >>= compact)
    , keep (replicateM 3 (newBytes False 3000000))
    , keep (replicateM 1000 (newBytes True 1000))
    , keep (replicateM 77 (mallocBytes 1000 >>= newForeignPtr finalizerFree) :: IO [ForeignPtr ()])
    , return (touch (key, written, never))
    ]

main :: IO ()
main = do
  hSetBuffering stdout LineBuffering
  gate <- newEmptyMVar
  holders <- populate gate
  performMajorGC
  putStrLn "ready"
  fresh <- newIORef []
  stop <- newIORef False
  results <- newIORef []
  let serve = isEOF >>= \ended -> unless ended (getLine >>= answer . words >>= putStrLn >> serve)
      answer ["collect"] = do
        yield -- or a thread that is about to end may be in the profile, and gone by the census
        performMajorGC
        show . gcdetails_live_bytes . gc <$> getRTSStats
      answer ["majors"] = show . major_gcs <$> getRTSStats
      answer ["litter"] = do
        many 5000 Garbage >>= touch
        doomed <- newIORef ()
        _ <- many 1000 InDeadWeak >>= \value -> mkWeak doomed value Nothing
        many 1019 Fresh >>= writeIORef fresh
        return "done"
      answer ["churn", count] = do
        forM_ [1 .. read count] $ \worker -> do
          result <- newEmptyMVar
          _ <- forkOn worker (churn stop >>= putMVar result)
          modifyIORef results (result :)
        return "done"
      answer ["nap"] = putStrLn "done" >> replicateM_ 100000 (unsafeSleep 1000000) >> return "awake"
      answer _ = return (show (length caf))
  serve
  writeIORef stop True
  readIORef results >>= mapM takeMVar >>= \sound -> putStrLn (if and sound then "sound" else "wrong")
  sequence_ holders
  touch (fresh, gate)

-- Allocates without rest, and checks each result against its formula.
churn :: IORef Bool -> IO Bool
churn stop = go (2000 :: Int)
  where
    go !size = do
      let total = Map.foldl' (+) 0 (Map.fromList [(n * 7919 `mod` 10007, n) | n <- [1 .. size]])
      stopped <- readIORef stop
      if total /= size * (size + 1) `div` 2
        then return False
        else if stopped then return True else go (2000 + (size + 1) `mod` 8000)
