//! Explaining and drawing: `cargo bench --features bench --bench pure`.

use criterion::Criterion;
use ecswhy::bench;

fn main() -> anyhow::Result<()> {
    let second = std::time::Duration::from_secs(1);
    let mut criterion = Criterion::default()
        .sample_size(10)
        .warm_up_time(second / 2)
        .measurement_time(second)
        .configure_from_args();
    for hosts in [500, 5000] {
        let explain = bench::explaining(hosts);
        criterion.bench_function(&format!("explain {hosts} hosts"), |bencher| {
            bencher.iter(&explain)
        });
        let presses = [
            ("type mo", "/mo", "\x08o"),
            ("type model-1", "/model-1", "\x081"),
            ("change views, filtered", "/m\n", "21"),
            ("sort, filtered", "/m\n", "s"),
        ];
        for (name, before, keys) in presses {
            let mut press = bench::pressing(hosts, before, keys)?;
            criterion.bench_function(&format!("{name}, {hosts} hosts"), |bencher| {
                bencher.iter(&mut press)
            });
        }
        let screens = [
            ("workloads", "1"),
            ("filtered", "/model-1\n"),
            ("task", "\n\n"),
            ("hosts", "2"),
            ("wall", "w"),
        ];
        for (screen, keys) in screens {
            for (frame, is_new) in [("draw", false), ("take in and draw", true)] {
                let mut draw = bench::drawing(hosts, keys, is_new)?;
                criterion.bench_function(&format!("{frame} {screen}, {hosts} hosts"), |bencher| {
                    bencher.iter(&mut draw)
                });
            }
        }
    }
    Ok(())
}
