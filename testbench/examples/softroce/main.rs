//! Soft-RoCE with and without the inline core's Verilog: two senders on one bottleneck, or one sender on two paths.
//! `testbench/softroce/run` builds the guests and then runs this.

mod guest;
mod plot;
mod tally;

use anyhow::{Context, Result, bail, ensure};
use guest::Guest;
use pcap_file::pcap::{PcapPacket, PcapWriter};
use rnic_cc::{Build, Inline, Profile};
use rnic_cc_cosim::driver::Level;
use rnic_cc_lang::Environment;
use rnic_cc_testbench::inline::star::{Links, Star};
use rnic_cc_testbench::inline::{InlineBench, build, multipath_build};
use rnic_cc_testbench::programs::boot_words;
use std::fs::{self, File};
use std::io::BufWriter;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use tally::Tally;

/// With a 512-bit bus, that makes the cores' line rate 10 Gb/s.
const CLOCK_KHZ: u64 = 25_000;
/// The guests are slow, so the cores and the links get this many clocks a second: time runs 1,600 times slower.
const CLOCKS_A_SECOND: f64 = 15_625.0;
const LINKS: Links = Links {
    bytes_per_clock: 50.0,
    delay_clocks: 25,
    buffer_bytes: 150_000,
    marking_bytes: [5_000, 100_000],
    most_marked: 0.05,
};
/// 4 Gb/s each, with delays of 2 and 12 µs.
const PATHS: [Links; 2] = [path(50), path(300)];
const RUNS: [&str; 6] = ["none", "paper", "tuned", "swift", "one-path", "two-paths"];
/// The requests that the receiver's stack has found out of sequence.
const SEQUENCE_ERRORS: &str = "/sys/class/infiniband/rxe0/ports/1/hw_counters/out_of_seq_request";
/// The retry timer is 2 s, which is 1.3 ms at that scale.
const PERFTEST: &str = "timeout 150 ib_write_bw -d rxe0 -F -m 1024 -s 8192 -t 32 -Q 1 -n 600 -u 19 -p PORT";
const RPING: &str = "timeout 60 rping -V -C 3 -S 32768 -p PORT";

const fn path(delay_clocks: u64) -> Links {
    Links { bytes_per_clock: 20.0, delay_clocks, marking_bytes: [10_000, 40_000], most_marked: 1.0, ..LINKS }
}

struct Setup {
    /// Of the two senders and of the receiver.
    cores: [Option<Build>; 3],
    senders: usize,
    paths: &'static [Links],
}

fn words(program: &str, base_rtt_ns: u64, parameters: &[(&str, &str)]) -> &'static [(usize, u64)] {
    let environment = Environment {
        line_rate_kbps: 10_000_000,
        min_rate_kbps: 1_000,
        base_rtt_ns,
        packet_bytes: 1_106,
        payload_bytes: 1_024,
    };
    boot_words(program, environment, parameters)
}

fn setup(run: &str) -> Result<Setup> {
    let plain = build(8, 512, |inline| inline.clock_khz = CLOCK_KHZ);
    let room = Inline::multipath_for_width(512).reorder_room_bytes(512, 1_024).to_string();
    let (swift, multipath) =
        (words("swift", 25_000, &[]), words("lmc-multipath", 50_000, &[("reorder_room", &room)]));
    let swift = build(8, 512, |inline| (inline.clock_khz, inline.program) = (CLOCK_KHZ, swift));
    let multipath =
        multipath_build(8, 512, |inline| (inline.clock_khz, inline.program) = (CLOCK_KHZ, multipath));
    let incast = |cores| Setup { cores, senders: 2, paths: &[] };
    let alone = |receiver| Setup { cores: [Some(multipath), None, receiver], senders: 1, paths: &PATHS };
    Ok(match run {
        "none" => incast([None; 3]),
        "paper" => incast([Some(plain); 3]),
        "tuned" => incast([Some(plain.with_profile(Profile::Tuned)?); 3]),
        "swift" => incast([Some(swift), Some(swift), None]),
        "one-path" => alone(None),
        "two-paths" => alone(Some(multipath)),
        _ => bail!("{run} is no run; these are: {}", RUNS.join(", ")),
    })
}

struct Network<'a> {
    guests: &'a mut [Guest],
    star: Star,
    capture: PcapWriter<BufWriter<File>>,
}

impl Network<'_> {
    /// Has each guest run its line, and carries their frames until all are done. Says whether all succeeded.
    fn carry(&mut self, lines: [String; 3], tally: &mut Tally) -> Result<bool> {
        self.guests.iter_mut().zip(&lines).try_for_each(|(guest, line)| guest.run(line))?;
        let (mut statuses, mut due) = (vec![], Instant::now());
        while statuses.len() < lines.len() {
            for (guest, host) in self.guests.iter_mut().zip(&mut self.star.hosts) {
                statuses.extend(guest.statuses.try_iter());
                for frame in guest.frames.try_iter() {
                    tally.sent(&frame);
                    host.send(frame);
                }
                for frame in host.delivered.drain(..) {
                    tally.delivered(&frame, self.star.clock);
                    guest.deliver(&frame)?;
                }
            }
            let mut forwarded = vec![];
            for _ in 0..16 {
                let clock = self.star.clock;
                self.star.tick(|frame| forwarded.push((clock, frame.to_vec())))?;
            }
            tally.queue.push((self.star.clock, self.star.hosts[2].queued_bytes()));
            for (clock, frame) in forwarded {
                tally.forwarded(&frame);
                let time = Duration::from_nanos(clock * 1_000_000 / CLOCK_KHZ);
                self.capture.write_packet(&PcapPacket::new(time, frame.len() as u32, &frame)?)?;
            }
            due = (due + Duration::from_secs_f64(16.0 / CLOCKS_A_SECOND)).max(Instant::now());
            std::thread::sleep(due.saturating_duration_since(Instant::now()));
        }
        Ok(statuses == [0; 3])
    }
}

/// The receiver runs a server for each sender.
fn lines(server: &str, client: &str, senders: usize, port: usize) -> [String; 3] {
    let on = |line: &str, sender: usize| match sender < senders {
        true => line.replace("PORT", &(port + sender).to_string()),
        false => "true".to_owned(),
    };
    let client = |sender| format!("sleep 3; {}", on(client, sender));
    [
        client(0),
        client(1),
        format!("({}) & ({}); second=$?; wait $! && exit $second", on(server, 0), on(server, 1)),
    ]
}

fn run(guests: &mut [Guest], name: &str, port: usize, out: &Path) -> Result<(String, Tally)> {
    let Setup { cores, senders, paths } = setup(name)?;
    let core = |build| InlineBench::with_device(Level::Verilator.inline_device(build)?, build);
    let cores: Result<Vec<_>> = cores.into_iter().map(|build| build.map(core).transpose()).collect();
    let capture = PcapWriter::new(BufWriter::new(File::create(out.join(format!("{name}.pcap")))?))?;
    let errors_before = guests[2].number_in(SEQUENCE_ERRORS)?;
    let star = Star::new(cores?, LINKS).with_paths(paths);
    let (mut network, mut tally) = (Network { guests, star, capture }, Tally::default());

    let perftest = lines(PERFTEST, &format!("{PERFTEST} 192.0.2.3"), senders, port);
    let finished = network.carry(perftest, &mut tally)?;
    let Star { drops, marks, .. } = network.star;
    // rping prints a round's data only if that came back unchanged. Its exit status can be that of a race as it ends.
    let client = format!("test $({RPING} -c -v -a 192.0.2.3 | grep -c '^ping data') = 3");
    let rping = lines(&format!("{RPING} -s; true"), &client, senders, port + 2);
    let intact = network.carry(rping, &mut Tally::default())?;
    let errors = network.guests[2].number_in(SEQUENCE_ERRORS)? - errors_before;

    let shared = tally
        .shared_clocks(senders)
        .with_context(|| format!("the senders never sent together: see the logs in {}", out.display()))?;
    let rates = tally.rates(shared);
    let [first, second] = rates.map(|rate| rate * 8.0 * CLOCK_KHZ as f64 / 1e6);
    let capacity =
        paths.iter().map(|path| path.bytes_per_clock).reduce(|a, b| a + b).unwrap_or(LINKS.bytes_per_clock);
    let resends = tally.senders[0].resends + tally.senders[1].resends;
    let row = format!(
        "{name},{first:.2},{second:.2},{:.3},{drops},{resends},{marks},{},{finished},{intact},{errors}",
        (rates[0] + rates[1]) / capacity,
        tally.cnps
    );
    Ok((row, tally))
}

fn main() -> Result<()> {
    let mut arguments = std::env::args().skip(1);
    let out = PathBuf::from(arguments.next().context("run this through testbench/softroce/run")?);
    let chosen = Vec::from_iter(arguments);
    let names = if chosen.is_empty() { RUNS.to_vec() } else { chosen.iter().map(String::as_str).collect() };
    names.iter().try_for_each(|name| setup(name).map(drop))?;

    let mut guests = (1..=3).map(|number| Guest::boot(&out, number)).collect::<Result<Vec<_>>>()?;
    for guest in &guests {
        ensure!(
            guest.statuses.recv_timeout(Duration::from_secs(300)).is_ok(),
            "a guest did not start: see {}",
            out.display()
        );
    }
    let mut table =
        "run,sender1_gbps,sender2_gbps,utilization,drops,resends,marks,cnps,perftest_finished,rping_intact,sequence_errors\n"
            .to_owned();
    print!("{table}");
    let mut tallies = vec![];
    for (place, name) in names.into_iter().enumerate() {
        let (row, tally) = run(&mut guests, name, 18_000 + 4 * place, &out)?;
        println!("{row}");
        table += &(row + "\n");
        tallies.push((name, tally));
    }
    fs::write(out.join("results.csv"), table)?;
    fs::write(out.join("throughput.svg"), plot::plot(&tallies))?;
    println!(
        "results.csv, throughput.svg, a capture of each run and the guests' logs are in {}",
        out.display()
    );
    Ok(())
}
