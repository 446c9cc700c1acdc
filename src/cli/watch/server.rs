//! Serves the latest views as metrics.

use std::{
    collections::BTreeMap,
    net::SocketAddr,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use anyhow::Context as _;
use axum::{
    Router,
    extract::State,
    http::{StatusCode, header},
    response::IntoResponse,
    routing::get,
};
use tokio::net::TcpListener;

use crate::{
    engine::{self, Slot, View},
    output::metrics,
};

#[derive(Clone, Default)]
pub struct Latest(Arc<Mutex<BTreeMap<Slot, Arc<View>>>>);

impl Latest {
    pub fn views(&self) -> MutexGuard<'_, BTreeMap<Slot, Arc<View>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

async fn scrape(State(latest): State<Latest>) -> Result<impl IntoResponse, StatusCode> {
    let views: Vec<_> = latest.views().values().cloned().collect();
    let text =
        metrics::text(&views, engine::now()).map_err(|_| StatusCode::INTERNAL_SERVER_ERROR)?;
    Ok(([(header::CONTENT_TYPE, metrics::CONTENT_TYPE)], text))
}

/// Returns the address that it listens on, which differs for port 0.
pub async fn start(address: SocketAddr, latest: Latest) -> anyhow::Result<SocketAddr> {
    let listener = TcpListener::bind(address).await.with_context(|| {
        format!("cannot serve metrics on {address}; give --metrics another port or address")
    })?;
    let bound = listener.local_addr()?;
    let routes = Router::new()
        .route("/metrics", get(scrape))
        .with_state(latest);
    tokio::spawn(axum::serve(listener, routes).into_future());
    Ok(bound)
}
