//! A run as a picture, with a lane for each actor.

use maud::{Html, html};

use super::rows::{Category, Row, RunSection, format_actor};
use crate::engine::format_seconds;
use crate::hadoop::millis;
use crate::trace::{Actor, ClientEvent, EventKind};

const WIDTH: f64 = 1150.0;
const LEFT: f64 = 150.0;
const RIGHT: f64 = 30.0;
const TOP: f64 = 24.0;
const LANE: f64 = 52.0;
const TICK_GAP: f64 = 90.0;
/// The approximate width of one character of a caption.
const CHAR_WIDTH: f64 = 6.6;
const MAX_LANES: usize = 16;
const MAX_LABEL: usize = 22;

pub(super) fn render_timeline(section: &RunSection<'_>, rows: &[Row<'_>]) -> Html {
    let (lanes, has_others) = assign_lanes(rows);
    let lane_of = |row: &Row<'_>| {
        lanes.iter().position(|actor| *actor == row.event.actor).unwrap_or(lanes.len())
    };
    let labels = lanes
        .iter()
        .map(|actor| format_actor(section.run, *actor))
        .chain(has_others.then(|| "all others".into()));
    let lane_count = lanes.len() + usize::from(has_others);
    let (xs, bottom) = (compute_positions(rows), TOP + LANE * lane_count as f64);
    let captions = lay_out_captions(rows, &xs, &lane_of, lane_count);

    let mut last_tick = f64::MIN;
    let is_clear =
        |(_, x): &(_, &f64)| (**x - last_tick >= TICK_GAP).then(|| last_tick = **x).is_some();
    let ticks: Vec<_> = rows.iter().zip(&xs).filter(is_clear).collect();
    // Faults and proofs are drawn last, on top.
    let mut order: Vec<_> = (0..rows.len()).collect();
    order.sort_by_key(|at| (rows[*at].is_proof || rows[*at].category == Category::Fault, *at));
    html! {
        svg.timeline role="img" aria-label="Timeline" viewBox={ "0 0 " (WIDTH) " " (bottom + 4.0) } {
            @for (lane, label) in labels.enumerate() {
                @let y = TOP + LANE * lane as f64;
                rect.lane x="0" y=(y + 2.0) width=(WIDTH) height=(LANE - 4.0) rx="5" {}
                text.actor x="8" y=(y + LANE / 2.0 + 4.0) { title { (label) } (truncate_label(&label)) }
            }
            @for (row, x) in ticks {
                line x1=(x) x2=(x) y1=(TOP - 6.0) y2=(bottom) {}
                text.tick x=(x) y="12" text-anchor="middle" { (format_seconds(row.event.at)) }
            }
            @for at in order {
                @let (row, y) = (&rows[at], TOP + LANE * (lane_of(&rows[at]) as f64 + 0.5));
                a href={ "#" (section.format_anchor(row.index)) } class=(row.to_css_class()) {
                    title { (format_seconds(row.event.at)) " " (row.to_text()) }
                    @if row.category == Category::Fault { line x1=(xs[at]) x2=(xs[at]) y1=(TOP) y2=(bottom) {} }
                    (render_mark(row, xs[at], xs.get(at + 1).copied().unwrap_or(xs[at]), y))
                    @if let Some((text, x, dy)) = &captions[at] { text.caption x=(x) y=(y + dy) { (text) } }
                }
            }
        }
    }
}

/// The actors that get a lane, those with faults and proofs first, and whether any is left over.
fn assign_lanes(rows: &[Row<'_>]) -> (Vec<Actor>, bool) {
    let notable = rows.iter().filter(|row| row.is_proof || row.category == Category::Fault);
    let mut lanes = vec![Actor::Cluster];
    for row in notable.chain(rows) {
        if lanes.len() <= MAX_LANES && !lanes.contains(&row.event.actor) {
            lanes.push(row.event.actor);
        }
    }
    let has_others = lanes.len() > MAX_LANES;
    lanes.truncate(MAX_LANES);
    lanes.sort_by_key(|actor| (actor.client().unwrap_or(u32::MAX), *actor));
    (lanes, has_others)
}

/// The x coordinate of each row. A gap grows with the logarithm of the wait, so that a submission of
/// 300 ms stays readable beside a job of ten hours.
fn compute_positions(rows: &[Row<'_>]) -> Vec<f64> {
    let gaps = rows.windows(2).map(|pair| {
        1.0 + 1.5 * f64::from((1 + millis(pair[1].event.at - pair[0].event.at) / 20).ilog2())
    });
    let sums = gaps.scan(0.0, |sum, gap| {
        *sum += gap;
        Some(*sum)
    });
    let offsets: Vec<f64> = [0.0].into_iter().chain(sums).collect();
    let scale = (WIDTH - LEFT - RIGHT) / offsets.last().map_or(1.0, |total| total.max(1.0));
    offsets.into_iter().map(|offset| (LEFT + offset * scale).round()).collect()
}

fn render_mark(row: &Row<'_>, x: f64, next_x: f64, y: f64) -> Html {
    html! {
        @match row.category {
            Category::Fault => path.mark d={ "M" (x) " " (y - 8.0) "l8 8l-8 8l-8 -8z" } {},
            Category::State => circle.mark cx=(x) cy=(y) r="4" {},
            Category::Folded => rect.mark x=(x) y=(y - 2.0) width=((next_x - x).max(2.0)) height="4" {},
            Category::Log => circle.mark cx=(x) cy=(y) r="2" {},
            Category::Call | Category::Error => rect.mark x=(x - 1.0) y=(y - 7.0) width="3" height="14" {},
        }
        @if row.is_proof { circle.ring cx=(x) cy=(y) r="10" {} }
    }
}

/// For each row that has a name and room for it: the name, where it starts, and how far above or
/// below the lane's middle. Faults are laid out first, then proofs.
fn lay_out_captions(
    rows: &[Row<'_>],
    xs: &[f64],
    lane_of: &dyn Fn(&Row<'_>) -> usize,
    lane_count: usize,
) -> Vec<Option<(String, f64, f64)>> {
    let mut occupied: Vec<[Vec<(f64, f64)>; 2]> = vec![Default::default(); lane_count];
    let mut captions = vec![None; rows.len()];
    let mut order: Vec<_> = (0..rows.len()).rev().collect();
    order.sort_by_key(|at| (rows[*at].category != Category::Fault, !rows[*at].is_proof));
    for at in order {
        let Some(text) = format_caption(&rows[at]) else { continue };
        let width = CHAR_WIDTH * text.len() as f64 + 6.0;
        let start = (xs[at] - width / 2.0).clamp(LEFT - 12.0, WIDTH - width).round();
        let is_free = |spans: &Vec<(f64, f64)>| {
            spans.iter().all(|(from, to)| start + width <= *from || start >= *to)
        };
        let sides = &mut occupied[lane_of(&rows[at])];
        if let Some(side) = sides.iter().position(is_free) {
            sides[side].push((start, start + width));
            captions[at] = Some((text, start, [-13.0, 21.0][side]));
        }
    }
    captions
}

fn format_caption(row: &Row<'_>) -> Option<String> {
    Some(match &row.event.kind {
        _ if row.category == Category::Folded => return None,
        EventKind::Call(record) => match record.fault {
            Some(fault) => format!("{fault}: {}", record.call),
            None => row.is_proof.then(|| record.call.to_string())?,
        },
        EventKind::ClusterFaultInjected(kind, _) => kind.to_string(),
        EventKind::Crashed => "crash".into(),
        EventKind::Application(_, state) => state.to_string(),
        EventKind::Job(_, state) => format!("job {state}"),
        EventKind::Client(ClientEvent::Reported(told)) => format!("told {}", told.verdict),
        EventKind::Overdue(_) => "still waiting".into(),
        _ => return None,
    })
}

/// Keeps the end of a long label, which names the actor.
fn truncate_label(label: &str) -> String {
    match label.char_indices().nth_back(MAX_LABEL - 1) {
        Some((start, _)) if start > 0 => format!("…{}", &label[start..]),
        _ => label.into(),
    }
}
