//! Shows a `View` as text, Markdown or JSON. It decides nothing.

pub mod answer;
pub mod incident;
pub mod json;
mod page;
pub mod planning;
pub mod shell;
pub mod stock;

pub use page::{Page, Role, Row, wrap};
