import { App } from "./app";
import { findSource } from "./source";

new App(findSource()).start();
