//! The frame and the style that the reports and the served pages share.

use std::fmt::Display;

use maud::{DOCTYPE, Html, html};

const STYLE: &str = include_str!("page.css");

/// A whole page around `body`.
pub(crate) fn render_page(title: &str, body: &Html) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                title { (title) " · mrsim" }
                style { (Html::from_already_escaped(STYLE.into())) }
            }
            body { main { (body) } }
        }
    };
    page.into_string()
}

/// A row of large figures, each with its label, and highlighted if its flag is true.
pub(crate) fn render_tiles(
    figures: impl IntoIterator<Item = (impl Display, impl Display, bool)>,
) -> Html {
    html! {
        ul.tiles {
            @for (label, figure, is_bad) in figures {
                li.bad[is_bad] { b { (figure.to_string()) } span { (label.to_string()) } }
            }
        }
    }
}
