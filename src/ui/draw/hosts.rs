//! The Hosts view.

use ratatui::{
    layout::{Constraint::*, Layout, Margin, Rect},
    text::Line,
};

use super::canvas::{Canvas, Cells};
use crate::{
    explain::words::count,
    survey::{Cell, HostRow, HostState},
    ui::{
        items::{Item, Subject},
        look::Ink,
    },
};

/// Who holds a sound host, or what is wrong with it.
pub fn use_or_state(canvas: &Canvas, host: &HostRow) -> Line<'static> {
    let holders: Vec<_> = host
        .holders
        .iter()
        .map(|workload| workload.name())
        .collect();
    match host.state {
        HostState::Active if holders.is_empty() => canvas.cell("idle", Ink::Dim),
        HostState::Active => canvas.cell(holders.join(" "), Ink::Text),
        HostState::Booting | HostState::Draining => {
            canvas.cell(format!("◐ {}", host.state), Ink::Warning)
        }
        _ => canvas.cell(format!("✖ {}", host.state), Ink::Bad),
    }
}

fn cells(canvas: &Canvas, item: &Item, subject: Subject) -> Cells {
    let Subject::Host(host) = subject else {
        return Vec::new();
    };
    let kind = item
        .view
        .snapshot
        .types
        .get(&host.type_name)
        .filter(|kind| kind.gpus > 0);
    let odd = host.software.iter().any(|(_, odd)| *odd);
    let mut cells = vec![
        Line::from(vec![
            canvas.span(&host.instance, Ink::Text),
            canvas.strong(if odd { "*" } else { "" }, Ink::Warning),
        ]),
        canvas.cell(&host.type_name, Ink::Text),
        canvas.gpus(host, canvas.roomy),
        canvas
            .cell(
                host.utilisation
                    .map_or("-".to_owned(), |percent| format!("{percent:.0}%")),
                Ink::Text,
            )
            .right_aligned(),
        use_or_state(canvas, host),
        canvas
            .cell(
                host.left.map_or(String::new(), |(cpu, _)| {
                    format!("{:.1}", f64::from(cpu.0) / 1024.0)
                }),
                Ink::Text,
            )
            .right_aligned(),
        canvas
            .cell(
                host.left
                    .map_or(String::new(), |(_, memory)| format!("{:.1}", memory.gib())),
                Ink::Text,
            )
            .right_aligned(),
        canvas.cell(
            kind.map_or(String::new(), |kind| {
                format!("{} {:.0}G", kind.gpu_model, kind.gpu_memory.gib())
            }),
            Ink::Dim,
        ),
        canvas.cell(&host.zone, Ink::Dim),
        canvas.cell(
            host.market
                .map(|market| market.to_string())
                .unwrap_or_default(),
            Ink::Dim,
        ),
        canvas.cell(host.provider.as_deref().unwrap_or("-"), Ink::Dim),
    ];
    cells.extend(host.software.iter().map(|(value, odd)| {
        if *odd {
            canvas.cell(format!("{value}*"), Ink::Warning)
        } else {
            canvas.cell(value, Ink::Dim)
        }
    }));
    cells
}

pub fn draw(canvas: &mut Canvas, area: Rect) {
    let views = &canvas.app.views;
    let unmeasured = views
        .iter()
        .all(|view| view.snapshot.utilisation.is_empty());
    let [list, totals, page] = Layout::vertical([
        Fill(1),
        Length(1 + u16::from(unmeasured)),
        Length(4 + canvas.frame_height()),
    ])
    .areas(area);
    let heading = [
        "HOST", "TYPE", "GPUS", "BUSY", "HELD BY", "vCPU", "GiB", "MODEL", "ZONE", "MARKET",
        "PROVIDER", "AMI", "AGENT", "DRIVER",
    ];
    canvas.list(
        list,
        "Hosts, with the vCPUs and GiB left",
        &heading,
        "No host is known.",
        cells,
    );
    let idle: usize = views.iter().map(|view| view.survey.gpus.idle).sum();
    let dollars = views
        .iter()
        .map(|view| view.survey.gpus.idle_dollars_an_hour)
        .sum::<Option<f64>>()
        .filter(|_| idle > 0);
    let cost = dollars.map_or(String::new(), |hourly| {
        format!(", ${:.0} at On-Demand prices", hourly * 24.0)
    });
    let mut line = vec![
        canvas.strong(count(idle, "idle GPU"), Ink::Text),
        canvas.span(
            if idle > 0 {
                format!(": {} GPU-hours a day{cost}", idle * 24)
            } else {
                String::new()
            },
            Ink::Text,
        ),
    ];
    let legend = [
        (Cell::Held, "held"),
        (Cell::Shared, "shared"),
        (Cell::Free, "free"),
        (Cell::Missing, "missing"),
        (Cell::Coming, "booting"),
    ];
    if area.width >= 115 || idle == 0 {
        line.extend(legend.into_iter().flat_map(|(cell, name)| {
            [
                canvas.span("   ", Ink::Dim),
                canvas.gpu(cell),
                canvas.span(format!(" {name}"), Ink::Dim),
            ]
        }));
    }
    let advice = canvas.cell(
        "BUSY needs the CloudWatch agent's nvidia_gpu metrics, or Container Insights.",
        Ink::Dim,
    );
    canvas.lines(totals.inner(Margin::new(1, 0)), [Line::from(line), advice]);
    canvas.selected_page(page);
}
