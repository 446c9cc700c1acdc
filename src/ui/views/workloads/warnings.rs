//! A warning in a few words, and as a row of its own when it is of no workload.

use ratatui::text::Line;

use super::rows::Standing;
use crate::{
    engine::View,
    explain::{Warning, WarningCode},
    model::*,
    output::{Page, answer},
    survey::Words,
    ui::{
        App,
        draw::{Canvas, Cells},
        look::Ink,
        row::Row,
        views::blocks,
    },
};

/// What a warning is of, in a few words.
pub fn gist(warning: &Warning, view: &View, now: Time) -> String {
    let block = view
        .survey
        .blocks
        .iter()
        .find(|block| *block.reservation.id == warning.subject);
    match warning.code {
        WarningCode::RolledBack => "rolled back".to_owned(),
        WarningCode::GaveUp => "tasks timed out".to_owned(),
        WarningCode::ScalingCapped => "at its scaling maximum".to_owned(),
        WarningCode::ScalingHeld => "cannot scale out".to_owned(),
        WarningCode::ServingErrors => format!("{} 5xx errors", warning.figure),
        WarningCode::Restarting => "keeps restarting".to_owned(),
        WarningCode::OverBudget => "reads over budget".to_owned(),
        WarningCode::RunTaskRefused => "RunTask refused".to_owned(),
        WarningCode::SpotNotice => match warning.deadline.filter(|at| *at > now) {
            Some(at) => format!("Spot interruption in {}", at - now),
            None => "Spot interruption now".to_owned(),
        },
        WarningCode::BlockEnding | WarningCode::BlockExtensionClosing => block
            .and_then(|block| blocks::next_step(block, now))
            .map_or("block ends".to_owned(), |(words, _)| words),
    }
}

impl Row for Warning {
    fn name(&self) -> &str {
        self.subject.rsplit(':').next().unwrap_or_default()
    }

    fn id(&self) -> String {
        format!("{} {}", self.subject, self.code)
    }

    fn words(&self, _: &View) -> Words {
        Words::new(&[
            self.name(),
            &self.code.to_string(),
            &self.summary,
            &self.details.join(" "),
        ])
    }

    fn position(&self, _: &View, order: &str) -> i64 {
        match order {
            "age" | "GPUs" => i64::MAX,
            _ if matches!(
                self.code,
                WarningCode::BlockEnding | WarningCode::OverBudget
            ) && !self.urgent =>
            {
                Standing::Notice as i64
            }
            _ => Standing::Warned as i64,
        }
    }

    fn cells(&self, view: &View, canvas: &Canvas) -> Cells {
        const ENOUGH_OF_AN_ID: usize = 8;

        let is_id = !self.subject.contains(':') && self.subject.contains('-');
        let name = self
            .subject
            .get(..ENOUGH_OF_AN_ID)
            .filter(|_| is_id)
            .unwrap_or(self.name());
        vec![
            canvas.cell(name, Ink::Text),
            Line::default(),
            canvas.cell(
                format!("▲ {}", gist(self, view, canvas.app.now())),
                Ink::Warning,
            ),
        ]
    }

    fn title(&self, _: &View, _: &str) -> String {
        format!("Warning: {}", self.code)
    }

    fn page(&self, _: &View, _: &App) -> Page {
        answer::warning(self)
    }
}
