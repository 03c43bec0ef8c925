import { findSource } from "./api";
import { App } from "./app";

new App(findSource()).start();
