-- The same in Haskell: tally map|list|none
module Main (main, seen, journal) where

import Control.Concurrent (threadDelay)
import Control.Monad (forM_, when)
import Data.IORef
import qualified Data.Map.Strict as Map
import System.Environment (getArgs)
import System.IO.Unsafe (unsafePerformIO)
import System.Mem (performMinorGC)

data Visit = Visit !Int !Int

seen :: IORef (Map.Map Int Visit)
seen = unsafePerformIO (newIORef Map.empty)
{-# NOINLINE seen #-}

journal :: IORef [Visit]
journal = unsafePerformIO (newIORef [])
{-# NOINLINE journal #-}

main :: IO ()
main = do
  [kind] <- getArgs
  forM_ [1 .. 40000] $ \number -> do
    let visit = Visit number number
    when (kind == "map") $ modifyIORef' seen (Map.insert number visit)
    when (kind == "list") $ visit `seq` modifyIORef' journal (visit :)
    when (number `mod` 200 == 0) $ threadDelay 20000 >> performMinorGC
  readIORef seen >>= print . Map.size
  readIORef journal >>= print . length
