//! What `/metrics` shows. No label names a repository, since the page asks for no credentials.

use std::sync::LazyLock;

use prometheus_client::encoding::text::encode;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::{Metric, Registry};

pub const CONTENT_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

type Counters = Family<[(&'static str, &'static str); 1], Counter>;

pub struct Metrics {
    registry: Registry,
    pub deliveries: Counters,
    pub runs: Counters,
    pub run_seconds: Histogram,
    pub merges: Counter,
    pub requests: Counters,
    pub rate_limits: Counter,
    pub surveys: Counters,
    pub repositories: Gauge,
    pub busy: Gauge,
    pub cache_bytes: Gauge,
}

pub static METRICS: LazyLock<Metrics> = LazyLock::new(|| {
    fn add<M: Metric + Clone + Default>(to: &mut Registry, name: &str, help: &str) -> M {
        let metric = M::default();
        to.register(name, help, metric.clone());
        metric
    }
    let mut registry = Registry::with_prefix("countersign");
    let all = &mut registry;
    let run_seconds = Histogram::new(exponential_buckets(0.05, 2.0, 12));
    all.register("run_seconds", "How long runs took", run_seconds.clone());
    Metrics {
        run_seconds,
        deliveries: add(all, "deliveries", "Webhook deliveries"),
        runs: add(all, "runs", "Runs on a pull request or a repository"),
        merges: add(all, "merges", "Pull requests merged"),
        requests: add(all, "api_requests", "Requests to the forge's API"),
        rate_limits: add(all, "rate_limits", "Pauses that the forge asked for"),
        surveys: add(all, "surveys", "Listings of the repositories"),
        repositories: add(
            all,
            "repositories",
            "Repositories in the last whole listing",
        ),
        busy: add(
            all,
            "busy_repositories",
            "Repositories with a run under way or to come",
        ),
        cache_bytes: add(all, "cache_bytes", "Size of the cache"),
        registry,
    }
});

pub fn count(counters: &Counters, label: &'static str, value: &'static str) {
    counters.get_or_create(&[(label, value)]).inc();
}

pub fn set(gauge: &Gauge, value: impl TryInto<i64>) {
    gauge.set(value.try_into().unwrap_or(i64::MAX));
}

pub fn render() -> Result<String, std::fmt::Error> {
    let mut text = String::new();
    encode(&mut text, &METRICS.registry)?;
    Ok(text)
}
