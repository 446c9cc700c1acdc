//! `watch --test-alert`: an event of the demo's, sent as a real one would be.

use anyhow::Context as _;

use super::{Alert, Context, Exit, Outcome, Watch, is_wanted, print, warn};
use crate::{
    demo::Drill,
    engine::{self, Event, Tracker, View},
    model::Text,
};

fn sample(context: &Context, arguments: &Watch) -> anyhow::Result<Event> {
    let now = engine::now();
    let mut snapshot = Drill::Incident.start(now).world.observe();
    snapshot.target.cluster = "ecswhy-test".into();
    if let Some(selection) = context.selections.first() {
        let region = selection
            .access
            .region
            .clone()
            .or(std::env::var("AWS_REGION").ok());
        snapshot.target.region = region.map_or(snapshot.target.region, Into::into);
        snapshot.target.profile = selection.access.named_profile().map(Text::from);
    }

    let mut view = View::new(snapshot, &engine::ViewOptions::default());
    let events = Tracker::default().follow(&mut view, now);
    let mut event = events
        .into_iter()
        .find(|event| is_wanted(event, arguments))
        .context("the demo has no event to send")?;
    event.summary = format!("A test, and nothing is wrong. {}", event.summary);
    event.test = true;
    Ok(event)
}

pub async fn send(context: &Context<'_>, arguments: &Watch) -> Outcome {
    let alert = Alert::of(&sample(context, arguments)?)?;
    print(&alert.line)?;
    let Some(command) = &arguments.on_alert else {
        return Ok(Exit::Clear);
    };

    if let Err(failure) = alert.run(command).await {
        warn(&failure.to_string());
        return Ok(Exit::NeedsPerson);
    }
    warn("the alert command took the sample");
    Ok(Exit::Clear)
}
