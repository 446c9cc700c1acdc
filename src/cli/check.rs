//! `ecswhy check`.

use std::path::Path;

use anyhow::{anyhow, ensure};

use super::{CannotTell, Context, Exit, Outcome, args::Check, print_json, print_page};
use crate::{
    aws::{self, Api, Interest},
    check::{self, Severity},
    config::suggestion,
    engine::{TargetError, View, ViewOptions},
    explain::{self, ClusterIndex, Remembered},
    files,
    model::*,
    output::{Role, answer, json},
};

pub fn run(context: &Context, args: Check) -> Outcome {
    let definition = args
        .task_definition
        .as_deref()
        .map(|name| definition(context, name, args.from.is_none()))
        .transpose()?;
    let mut view_options = ViewOptions {
        checks: definition.is_none(),
        ..context.view_options()
    };
    view_options
        .ignored_checks
        .extend(args.ignore.iter().map(|code| code.0.clone()));
    let snapshots = context.read(
        args.from.as_deref(),
        None,
        Interest {
            checks: definition.is_none(),
            ..Interest::default()
        },
    )?;
    let mut views = context.views(snapshots, &view_options, args.from.is_none());
    let previews = definition
        .map(|definition| preview(&mut views, &definition, &args, &view_options))
        .transpose()?;
    if args.format.json {
        let mut json = serde_json::to_value(json::check(&views))?;
        if let Some(previews) = &previews {
            json["placements"] = serde_json::to_value(previews)?;
        }
        print_json(&json)?;
    } else {
        let mut page = crate::output::Page::default();
        for own in previews.iter().flatten() {
            let on = own.provider.as_deref().unwrap_or("the EC2 launch type");
            page.gap()
                .add(
                    Role::Title(None),
                    format!("On {on} in {}: {}", own.cluster, own.fits),
                )
                .add(Role::Plain, &own.summary);
        }
        page.gap().0.extend(answer::check(&views).0);
        print_page(&page, args.format)?;
    }
    let unsure =
        previews.iter().flatten().map(|own| own.fits).min() == Some(check::Outcome::Unknown);
    Ok(match () {
        () if views
            .iter()
            .flat_map(|view| &view.issues)
            .any(|issue| issue.severity == Severity::Error) =>
        {
            Exit::NeedsPerson
        }
        () if unsure || views.iter().any(|view| view.snapshot.gaps_hide_findings()) => {
            Exit::CannotTell
        }
        () => Exit::Clear,
    })
}

fn definition(context: &Context, name: &str, online: bool) -> anyhow::Result<Definition> {
    let registered = name.starts_with("arn:")
        || name
            .rsplit_once(':')
            .is_some_and(|(_, revision)| revision.parse::<u32>().is_ok());
    if !registered || Path::new(name).exists() {
        return check::parse_definition(&files::read_text(Path::new(name), 1)?)
            .map_err(|fault| anyhow!("cannot use {name}: {fault}"));
    }
    ensure!(online, "with --from, give the task definition as a file");
    let mut access = context
        .selections
        .first()
        .map(|own| own.access.clone())
        .unwrap_or_default();
    access.region = name.split(':').nth(3).map(str::to_owned).or(access.region);
    context.ask_aws(async |shared| {
        let api = Api::connect(access, shared.clone())
            .await
            .map_err(TargetError::Setup)?;
        aws::fetch_definition(&api, name).await.map_err(|error| {
            match error.message.contains("ClientException") {
                true => anyhow!("there is no task definition {name} in {}", api.region()),
                false => CannotTell(format!("{} failed: {}", error.call, error.message)).into(),
            }
        })
    })?
}

fn preview(
    views: &mut [View],
    definition: &Definition,
    args: &Check,
    view_options: &ViewOptions,
) -> anyhow::Result<Vec<check::Preview>> {
    let provider = args.provider.as_deref().map(ProviderName::from);
    let has_provider = |view: &View| {
        provider.as_ref().is_none_or(|name| {
            view.snapshot.providers.get(name).is_some() || !view.snapshot.is_whole(Kind::Providers)
        })
    };
    let known: Vec<_> = views
        .iter()
        .flat_map(|view| view.snapshot.providers.values())
        .map(|own| &*own.name)
        .collect();
    let name = args.provider.as_deref().unwrap_or_default();
    ensure!(
        views.iter().any(has_provider),
        "there is no capacity provider {name}{}",
        suggestion(name, known.into_iter())
    );
    let mut previews = Vec::new();
    for view in views.iter_mut().filter(|view| has_provider(view)) {
        view.snapshot
            .definitions
            .insert(definition.id.clone(), definition.clone());
        let remembered = Remembered::default();
        let cluster = ClusterIndex::new(&view.snapshot, &remembered);
        let (own, mut issues) = check::preview(
            &cluster,
            &explain::pools(&cluster),
            definition,
            provider.as_ref(),
            args.count,
        );
        issues.retain(|issue| {
            !view_options
                .ignored_checks
                .iter()
                .any(|code| code == issue.code)
        });
        view.issues = issues;
        previews.extend(own);
    }
    Ok(previews)
}
