-- The benchmark's heap: a map and a list of small records, with 8 closures for each key that the
-- argument asks for. The program allocates while told to, and ends with its input.
module Main (main) where

import Control.Concurrent
import Control.Exception
import Control.Monad
import Data.IORef
import qualified Data.Map.Strict as Map
import Foreign.Ptr
import Foreign.C.Types
import GHC.Clock
import System.Environment
import System.IO
import System.Mem

data Entry = Entry !Int !(Maybe Int) !Note
data Note = Note !Int !Int !Int
data Posting = Posting !Int !Entry

foreign import ccall unsafe "fork" fork :: IO CInt
foreign import ccall unsafe "_exit" exitAtOnce :: CInt -> IO ()
foreign import ccall unsafe "waitpid" waitpid :: CInt -> Ptr CInt -> CInt -> IO CInt

milliseconds :: Double -> IO ()
milliseconds = print . (* 1000)

timed :: IO a -> IO a
timed action = do
  before <- getMonotonicTime
  result <- action
  getMonotonicTime >>= milliseconds . subtract before
  return result

main :: IO ()
main = do
  hSetBuffering stdout LineBuffering
  [count] <- map read <$> getArgs
  let entry key = Entry key (Just $! key + 1) (Note key key key)
      post list (key, value) = evaluate (Posting key value) >>= \posting -> return (posting : list)
  ledger <- evaluate (Map.fromDistinctAscList [(key, entry key) | key <- [1000 .. 999 + count :: Int]])
  journal <- foldM post [] (Map.toList ledger)
  kept <- newIORef (ledger, journal)
  scratch <- newIORef []
  longest <- newIORef 0
  -- It notes the longest time for which it was kept from running.
  let work before = do
        writeIORef scratch [before]
        now <- getMonotonicTime
        modifyIORef' longest (max (now - before))
        work now
      answer "work" = getMonotonicTime >>= forkIO . work >> putStrLn "done"
      answer "stall" = yield >> readIORef longest >>= milliseconds >> writeIORef longest 0
      answer "fork" = do
        child <- timed (fork >>= \pid -> when (pid == 0) (exitAtOnce 0) >> return pid)
        when (child > 0) (void (waitpid child nullPtr 0))
      answer _ = timed performMajorGC
  performMajorGC
  putStrLn "ready"
  let serve = isEOF >>= \ended -> unless ended (getLine >>= answer >> serve)
  serve
  readIORef kept >>= \(m, l) -> void (evaluate (Map.size m + length l))
