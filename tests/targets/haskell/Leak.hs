-- A service that keeps statistics of the requests that it serves, and leaks while it does.
module Main (main) where

import Control.Concurrent
import Control.Monad
import Data.IORef
import System.IO

data Stats = Stats {requests :: !Int, traffic :: Int}

record :: Int -> Stats -> Stats
record size stats = Stats (requests stats + 1) (traffic stats + size)

serve :: IORef Stats -> IO ()
serve stats = forever $ do
  forM_ [1000 .. 1999] $ \size -> modifyIORef' stats (record size)
  threadDelay 10000

main :: IO ()
main = do
  stats <- newIORef (Stats 0 0)
  _ <- forkIO (serve stats)
  threadDelay 20000
  putStrLn "ready" >> hFlush stdout
  _ <- isEOF
  Stats count bytes <- readIORef stats
  print (count, bytes)
