//! `report.html`: an operator's questions about a capture, and their answers.

use super::answers::{Answers, HELD_NS, Histogram, WINDOW_NS};
use super::summary::Summary;
use super::timeline::Event;
use crate::chart::{self, Axis, Chart, page};
use crate::units::Unit;

const LISTED: usize = 64;
const SIDES: [&str; 2] = ["the NICs in the capture", "the core"];

fn time(time_ns: Option<u64>) -> String {
    time_ns.map_or("-".into(), |time_ns| Unit::Nanoseconds.round(time_ns as f64))
}

fn table<const N: usize>(heading: [&str; N], rows: impl Iterator<Item = [String; N]>) -> String {
    let rows: Vec<_> = [heading.map(String::from)].into_iter().chain(rows).map(Vec::from).collect();
    let more = match rows.len().saturating_sub(1 + LISTED) {
        0 => String::new(),
        more => page::paragraph(&format!("And {more} more; qps.csv has every QP.")),
    };
    if rows.len() == 1 { String::new() } else { page::table(&rows[..rows.len().min(1 + LISTED)]) + &more }
}

impl Summary {
    pub fn page(&self, capture: &str, warnings: &[String]) -> String {
        let body = [
            self.headline(),
            self.marked_qps(),
            self.over_time(),
            self.speed(),
            self.capacity(),
            self.rates(),
        ];
        let subtitle =
            format!("{} frames over {}, to {} QPs", self.frames, time(Some(self.span_ns)), self.qps.len());
        page::document(&format!("Replay of {capture}"), &subtitle, warnings, &body.concat())
    }

    fn marked(&self) -> impl Iterator<Item = usize> {
        self.ranked().into_iter().filter(|&index| self.qps[index].marked > 0)
    }

    fn headline(&self) -> String {
        let marks: u64 = self.qps.iter().map(|qp| qp.marked).sum();
        let answered = |side: &Answers| self.marked().filter(|&index| side.qps[index].cnps > 0).count();
        let cnps =
            |side: &Answers| (side.cnps().to_string(), format!("for {} of the marked QPs", answered(side)));
        let ((of_nics, nics_remark), (of_core, core_remark)) = (cnps(&self.nics), cnps(&self.core));
        let overloaded = self.nics.hosts.iter().filter(|host| host.is_overloaded()).count();
        let marked_hosts = self.nics.hosts.iter().filter(|host| host.marks > 0).count();
        page::figures(&[
            ("marked QPs", self.marked().count().to_string(), format!("with {marks} marks")),
            ("CNPs of the NICs", of_nics, nics_remark),
            ("mark to CNP", time(self.nics.delays.quantile(0.5)), "the NICs' median".into()),
            ("CNP to CNP", time(self.nics.gaps.quantile(0.5)), "the NICs' median, for one QP".into()),
            ("hosts out of CNP capacity", overloaded.to_string(), format!("of {marked_hosts} with marks")),
            ("CNPs of the core", of_core, core_remark),
        ])
    }

    fn marked_qps(&self) -> String {
        let caption = match (self.marked().count(), self.nics.cnps()) {
            (0, _) => {
                "None: no good frame has ECN 11. A mirror has to take frames as they leave the switch to show its marks."
            }
            (_, 0) => {
                "The capture has no CNP from a host with marks. Either its NIC does not answer, or the mirror leaves out that direction or priority."
            }
            _ => {
                "Each QP that marked frames went to, with the CNPs that its NIC sent for it and those that the core would send."
            }
        };
        let heading =
            ["QP", "peer", "marked", "NIC: CNPs", "mean delay", "least gap", "core: CNPs", "mean delay"];
        let rows = self.marked().map(|index| {
            let (qp, nic, core) = (&self.qps[index], &self.nics.qps[index], &self.core.qps[index]);
            [
                qp.name().to_string(),
                qp.peer_name().to_string(),
                qp.marked.to_string(),
                nic.cnps.to_string(),
                time(nic.delays.mean_ns()),
                time(nic.gaps.min_ns),
                core.cnps.to_string(),
                time(core.delays.mean_ns()),
            ]
        });
        page::section("Which QPs were marked, and did the NIC answer?", caption) + &table(heading, rows)
    }

    fn over_time(&self) -> String {
        let (counts, interval_ns) = (&self.timeline.counts, self.timeline.interval_ns);
        let Some(&max) = counts.iter().flatten().max().filter(|&&max| max > 0) else { return String::new() };
        let mut chart =
            Chart::new(Axis::time(0..self.span_ns), Axis::values("frames", Unit::Count, max as f64));
        let mut legend = Vec::new();
        for (event, name) in [
            (Event::Mark, "marks"),
            (Event::NicCnp, "CNPs in the capture"),
            (Event::CoreCnp, "CNPs of the core"),
        ] {
            let (class, points) = (chart::series(event as usize), counts.iter().zip(0..));
            chart.steps(
                &class,
                points.map(|(counts, place)| (place * interval_ns, counts[event as usize] as f64)),
            );
            legend.push((class, name.to_owned()));
        }
        chart.figure("Marks and CNPs over time", &format!("In each {}.", time(Some(interval_ns))), &legend)
    }

    fn speed(&self) -> String {
        let caption = "From a QP's first unanswered mark to its next CNP, so with any wait for the end of a window. \
                       The NICs' times include the way from the mirror to them and back; the core's include no latency.";
        distribution("How fast did CNPs come?", caption, [&self.nics.delays, &self.core.delays])
            + &distribution(
                "How far apart were they?",
                "From one CNP of a QP to its next.",
                [&self.nics.gaps, &self.core.gaps],
            )
    }

    fn capacity(&self) -> String {
        let caption = format!(
            "A mark is due if its QP has had no CNP for {}. It is held up if it then waits {} longer than the host's \
             quickest, while other QPs get CNPs. A host is out of capacity if a tenth of its due marks are held up.",
            time(Some(WINDOW_NS)),
            time(Some(HELD_NS))
        );
        let heading = [
            "host",
            "CNPs of",
            "marks",
            "CNPs",
            "least gap",
            "most in 1 ms",
            "due marks",
            "held up",
            "out of capacity",
        ];
        let mut hosts: Vec<_> =
            self.nics.places.iter().filter(|&(_, &place)| self.nics.hosts[place].marks > 0).collect();
        hosts.sort_by_key(|&(_, &place)| {
            std::cmp::Reverse((self.nics.hosts[place].is_overloaded(), self.nics.hosts[place].marks))
        });
        let rows = hosts.into_iter().flat_map(|(address, &place)| {
            [("its NIC", &self.nics.hosts[place]), ("the core", &self.core.hosts[place])].map(
                |(side, host)| {
                    let verdict = match host.is_overloaded() {
                        true => "yes",
                        false if host.cnps == 0 => "no CNPs",
                        false => "no",
                    };
                    let [marks, cnps, peak, due, held] =
                        [host.marks, host.cnps, host.peak_cnps, host.due_marks, host.held_marks]
                            .map(|count| count.to_string());
                    [
                        address.to_string(),
                        side.into(),
                        marks,
                        cnps,
                        time(host.gaps.min_ns),
                        peak,
                        due,
                        held,
                        verdict.into(),
                    ]
                },
            )
        });
        page::section("Did a NIC run out of CNP capacity?", &caption) + &table(heading, rows)
    }

    fn rates(&self) -> String {
        let title = "What rates would the core have set?";
        if self.timeline.rates_kbps.is_empty() {
            return page::section(title, "The capture has no CNP, so every QP stays at line rate.");
        }
        let up = Axis::values("rate", Unit::Kbps, self.line_rate_kbps.into());
        let (mut chart, mut legend) = (Chart::new(Axis::time(0..self.span_ns), up), Vec::new());
        for (place, (index, rates_kbps)) in self.timeline.rates_kbps.iter().enumerate() {
            let points = rates_kbps.iter().zip(0..).filter_map(|(rates_kbps, interval)| {
                Some(
                    (*rates_kbps)?
                        .map(|rate_kbps| (interval * self.timeline.interval_ns, f64::from(rate_kbps))),
                )
            });
            let points: Vec<_> = points.flatten().collect();
            let end = points.last().map(|last| (self.span_ns, last.1));
            chart.steps(&chart::series(place), points.into_iter().chain(end));
            legend.push((chart::series(place), self.qps[*index].name().to_string()));
        }
        let rate = |kbps: u32| Unit::Kbps.round(kbps.into());
        let notified =
            self.ranked().into_iter().map(|index| &self.qps[index]).filter(|qp| qp.cnps_received > 0);
        let rows = notified.map(|qp| {
            [
                qp.name().to_string(),
                qp.cnps_received.to_string(),
                rate(qp.least_rate_kbps),
                rate(qp.rate_kbps),
            ]
        });
        chart.figure(
            title,
            "As the sender, given the capture's CNPs, for the QPs that got the most.",
            &legend,
        ) + &table(["QP", "CNPs received", "least rate", "last rate"], rows)
    }
}

/// Nothing, if neither side has any times.
fn distribution(title: &str, caption: &str, sides: [&Histogram; 2]) -> String {
    let times_ns = || sides.iter().flat_map(|side| side.cumulative()).map(|point| point.0);
    let Some(max_ns) = times_ns().max() else { return String::new() };
    let min_ns = times_ns().filter(|&time_ns| time_ns > 0).min().unwrap_or(1_000);
    let across =
        Axis::logarithmic("time", Unit::Nanoseconds, min_ns as f64 / 2.0..2.0 * max_ns.max(min_ns) as f64);
    let (mut chart, mut legend) =
        (Chart::new(across, Axis::values("percent", Unit::Count, 100.0)), Vec::new());
    for (place, (side, name)) in (1..).zip(sides.iter().zip(SIDES)).filter(|own| own.1.0.count > 0) {
        let points = side.cumulative().map(|(time_ns, share)| (time_ns, 100.0 * share));
        chart.steps(
            &chart::series(place),
            [(0, 0.0)].into_iter().chain(points).chain([(2 * max_ns.max(min_ns), 100.0)]),
        );
        legend.push((chart::series(place), name.to_owned()));
    }
    let rows = sides.iter().zip(SIDES).map(|(side, name)| {
        let [min, median, p99, max] = [0.0, 0.5, 0.99, 1.0].map(|share| time(side.quantile(share)));
        [name.to_owned(), side.count.to_string(), min, median, p99, max]
    });
    chart.figure(title, caption, &legend)
        + &table(["CNPs of", "count", "least", "median", "p99", "most"], rows)
}
