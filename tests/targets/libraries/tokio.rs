//! Tasks of two async functions, which wait in different states, and boxed futures.
#![allow(dead_code)]

#[path = "../typed/truth.rs"]
mod truth;

use std::future::Future;
use std::hint::black_box;
use std::pin::Pin;
use std::time::Duration;
use tokio::time::sleep;
use truth::{made_as, text};

const DAY: Duration = Duration::from_secs(86400);

struct Request([u64; 17]);
struct Reply([u64; 17], String);

async fn serve(request: Box<Request>, is_answered: bool) {
    if is_answered {
        drop(request);
        let reply = Reply([1; 17], text(1));
        let reply = made_as("service::Reply", || Box::new(reply));
        sleep(DAY).await;
        black_box(reply);
    } else {
        sleep(DAY).await;
        black_box(request);
    }
}

async fn retry(reason: String) {
    sleep(DAY).await;
    black_box(reason);
}

async fn watch(step: Pin<Box<dyn Future<Output = ()> + Send>>) {
    step.await
}

fn main() {
    truth::open();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
    for number in 0..2000 {
        let request = made_as("service::Request", || Box::new(Request([number; 17])));
        made_as("tokio::runtime::task::core::Cell<service::serve::{async_fn_env#0}>", || {
            runtime.spawn(serve(request, number % 2 == 0))
        });
        let step = made_as("service::retry::{async_fn_env#0}", || Box::pin(retry(text(number))));
        made_as("tokio::runtime::task::core::Cell<service::watch::{async_fn_env#0}>", || {
            runtime.spawn(watch(step))
        });
        runtime.block_on(tokio::task::yield_now());
    }
    truth::wait();
    black_box(&runtime);
}
