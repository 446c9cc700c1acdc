//! On-Demand prices from the Price List, kept on disk for a week.

use aws_sdk_pricing::types::{Filter, FilterType};
use serde_json::Value;

use crate::{
    aws::{
        Api, Session,
        api::Read,
        cache::Cache,
        store::{Store, in_batches},
    },
    model::*,
};

static CACHE: Cache = Cache::new("Pricing", "prices", Secs::days(7));

fn hourly_price(product: &str, currency: &str) -> Option<f64> {
    let product: Value = serde_json::from_str(product).ok()?;
    let terms = product["terms"]["OnDemand"].as_object()?.values();
    let dimensions = terms
        .filter_map(|term| term["priceDimensions"].as_object())
        .flat_map(|dimensions| dimensions.values());
    dimensions
        .filter_map(|rate| rate["pricePerUnit"][currency].as_str()?.parse().ok())
        .find(|price: &f64| price.is_finite() && *price > 0.0)
}

/// For an hour of Linux on shared tenancy, in the region's currency.
pub async fn price(api: &Api, type_name: &str) -> Read<Option<f64>> {
    let region = api.region();
    let key = format!("{region}_{type_name}");
    if region.partition().price_list.is_none() {
        return Ok(None);
    }
    if let Some(price) = CACHE.get(api, &key) {
        return Ok(Some(price));
    }

    let terms = [
        ("instanceType", type_name),
        ("regionCode", &region),
        ("operatingSystem", "Linux"),
        ("tenancy", "Shared"),
        ("preInstalledSw", "NA"),
        ("capacitystatus", "Used"),
        ("marketoption", "OnDemand"),
    ];
    let filters = terms.iter().filter_map(|(field, value)| {
        Filter::builder()
            .r#type(FilterType::TermMatch)
            .field(*field)
            .value(*value)
            .build()
            .ok()
    });

    let filters: Vec<_> = filters.collect();
    let send = |aws: &Session, token| {
        aws.pricing
            .get_products()
            .service_code("AmazonEC2")
            .set_filters(Some(filters.clone()))
            .set_next_token(token)
            .send()
    };

    let products = api
        .all(Call::GetProducts, send, |page| {
            (page.price_list, page.next_token)
        })
        .await?;
    let price = products
        .iter()
        .find_map(|product| hourly_price(product, region.currency()));
    if let Some(price) = price {
        CACHE.put(api, &key, &price);
    }
    Ok(price)
}

pub async fn prices(api: &Api, store: &Store, types: &[Text]) -> Read<()> {
    in_batches(types, 1, async |name| {
        let name = name.concat();
        if let Some(price) = price(api, &name).await? {
            store.edit(|snapshot| snapshot.prices.insert(name.into(), price));
        }
        Ok(())
    })
    .await
}
