-- A service's usual holders and values, to be named and looked into. Its secret is its argument,
-- reversed at run time. The program ends with its input.
module Main (main) where

import Control.Concurrent
import Control.Concurrent.STM
import Control.Exception
import Control.Monad
import qualified Data.ByteString.Char8 as Bytes
import Data.IORef
import qualified Data.Map as Map
import qualified Data.Text as Text
import Foreign.StablePtr
import GHC.Conc
import System.Environment
import System.IO
import System.IO.Unsafe
import System.Mem

data Job = Job !Int !Double
data Pair = Pair !Int !Double
data Held = Held !Int
data Waiting = Waiting !Int
data Link = Link !Int !(IORef (Maybe Link))
data Sample = Sample (Maybe Int) String [Double] (Bool, Char) Text.Text Bytes.ByteString Pair
data Secret = Secret String Text.Text Bytes.ByteString !Int

hits :: IORef (Map.Map Int Int)
hits = unsafePerformIO (newIORef Map.empty)
{-# NOINLINE hits #-}

-- The map is lazy in its values, so each call leaves an addition undone.
count :: Int -> IO ()
count i = modifyIORef' hits (Map.insertWith (+) (i `mod` 10) i)
{-# NOINLINE count #-}

use :: a -> IO ()
use value = newStablePtr value >>= freeStablePtr
{-# NOINLINE use #-}

-- The compiler cannot share what this makes.
fresh :: Int -> (Int -> a) -> IO [a]
fresh n make = foldM (\list i -> (: list) <$> evaluate (make i)) [] [1 .. n]
{-# NOINLINE fresh #-}

forced :: [a] -> IO [a]
forced = foldM (\list x -> (: list) <$> evaluate x) [] . reverse
{-# NOINLINE forced #-}

keeper :: TVar Bool -> IO ()
keeper done = do
  held <- fresh 3000 Held
  atomically (readTVar done >>= check)
  use held
{-# NOINLINE keeper #-}

waiter :: MVar () -> Int -> IO ()
waiter gate n = fresh 1 (\i -> Waiting (n + i)) >>= \held -> readMVar gate >> use held
{-# NOINLINE waiter #-}

awaitBlocked :: ThreadId -> IO ()
awaitBlocked thread = threadStatus thread >>= \status -> case status of
  ThreadBlocked _ -> return ()
  _ -> yield >> awaitBlocked thread

makeSample :: Int -> IO [Sample]
makeSample one = do
  number <- evaluate (-1000 * one)
  text <- forced (take (20 * one) "a \"line\"\n\ESC1")
  reals <- forced [fromIntegral one, 2.5]
  packed <- evaluate (Text.copy (Text.pack ("gr\246\223e " ++ show one)))
  bytes <- evaluate (Bytes.pack ("raw\255 " ++ show one))
  fresh 1 (\_ -> Sample (Just number) text reals (True, 'x') packed bytes (Pair 7 1.5))
{-# NOINLINE makeSample #-}

main :: IO ()
main = do
  hSetBuffering stdout LineBuffering
  secret <- getArgs >>= forced . reverse . concat
  text <- evaluate (Text.pack secret)
  bytes <- evaluate (Bytes.pack secret)
  hidden <- fresh 1 (\i -> Secret secret text bytes i)
  sample <- getNumCapabilities >>= makeSample
  forM_ [1 .. 50000] count
  copies <- fresh 2000 (\i -> Bytes.pack (take (i + 100) "application/json; charset=utf-8"))
  texts <- fresh 700 (\i -> Text.copy (Text.take (i + 100) (Text.pack "a name that repeats")))
  links <- foldM (\next i -> newIORef next >>= fmap Just . evaluate . Link i) Nothing [1 .. 1000]
  done <- newTVarIO False
  gate <- newEmptyMVar
  kept <- forkIO (keeper done)
  labelThread kept "keeper"
  mapM (forkIO . waiter gate) [1 .. 500] >>= mapM_ awaitBlocked . (kept :)
  -- The collection leaves the older cells clean, and the later ones are dirty.
  jobs <- newChan
  forM_ [1 .. 20000] $ \i -> writeChan jobs $! Job i 1
  performMajorGC
  forM_ [1 .. 50] $ \i -> writeChan jobs $! Job i 1
  putStrLn ("keeper " ++ show kept)
  putStrLn "ready"
  _ <- isEOF
  readIORef hits >>= use
  use (hidden, sample, copies, texts, links, done, gate, jobs)
