//! Two Soft-RoCE senders and a receiver on one bottleneck, with and without the inline core's Verilog.
//! `testbench/softroce/run` builds the guests and then runs this.

mod guest;
mod plot;
mod tally;

use anyhow::{Context, Result, bail, ensure};
use guest::Guest;
use pcap_file::pcap::{PcapPacket, PcapWriter};
use rnic_cc::{Build, Profile};
use rnic_cc_cosim::driver::Level;
use rnic_cc_lang::{Environment, Program};
use rnic_cc_testbench::inline::star::{Links, Star};
use rnic_cc_testbench::inline::{InlineBench, build};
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
const RUNS: [&str; 4] = ["none", "paper", "tuned", "swift"];
/// The retry timer is 2 s, which is 1.3 ms at that scale.
const PERFTEST: &str = "timeout 150 ib_write_bw -d rxe0 -F -m 1024 -s 8192 -t 32 -Q 1 -n 600 -u 19 -p PORT";
const RPING: &str = "timeout 60 rping -V -C 3 -S 32768 -p PORT";

fn tuned(build: Build) -> Result<Build> {
    let values = Profile::Tuned.values_at(build.reset_parameters().line_rate_kbps);
    let mut changes = values.filter(|value| Profile::Paper.values().all(|usual| usual != *value));
    Ok(changes.try_fold(build, |build, (register, value)| build.with_reset_value(register, value.into()))?)
}

/// The builds of the two senders' cores and of the receiver's.
fn builds(run: &str) -> Result<[Option<Build>; 3]> {
    let plain = build(8, 512, |inline| inline.clock_khz = CLOCK_KHZ);
    let environment = Environment {
        line_rate_kbps: 10_000_000,
        min_rate_kbps: 1_000,
        base_rtt_ns: 25_000,
        packet_bytes: 1_106,
        payload_bytes: 1_024,
    };
    let words = Program::built_in("swift").context("no swift")?.image(environment, "paper", &[])?.words();
    let swift = build(8, 512, |inline| (inline.clock_khz, inline.program) = (CLOCK_KHZ, words.leak()));
    match run {
        "none" => Ok([None; 3]),
        "paper" => Ok([Some(plain); 3]),
        "tuned" => Ok([Some(tuned(plain)?); 3]),
        "swift" => Ok([Some(swift), Some(swift), None]),
        _ => bail!("{run} is no run; these are: {}", RUNS.join(", ")),
    }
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
                host.delivered.drain(..).try_for_each(|frame| guest.deliver(&frame))?;
            }
            let mut forwarded = vec![];
            for _ in 0..16 {
                let clock = self.star.clock;
                self.star.tick(|frame| forwarded.push((clock, frame.to_vec())))?;
            }
            tally.queue.push((self.star.clock, self.star.hosts[2].queued_bytes()));
            for (clock, frame) in forwarded {
                tally.forwarded(&frame, clock);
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
fn lines(server: &str, client: &str, port: usize) -> [String; 3] {
    let on = |line: &str, port: usize| line.replace("PORT", &port.to_string());
    let client = |port| format!("sleep 3; {}", on(client, port));
    [client(port), client(port + 1), format!("{} & {}; wait", on(server, port), on(server, port + 1))]
}

fn run(guests: &mut [Guest], name: &str, port: usize, out: &Path) -> Result<(String, Tally)> {
    let core = |build| InlineBench::with_device(Level::Verilator.inline_device(build)?, build);
    let cores: Result<Vec<_>> = builds(name)?.into_iter().map(|build| build.map(core).transpose()).collect();
    let capture = PcapWriter::new(BufWriter::new(File::create(out.join(format!("{name}.pcap")))?))?;
    let (mut network, mut tally) =
        (Network { guests, star: Star::new(cores?, LINKS), capture }, Tally::default());

    let finished = network.carry(lines(PERFTEST, &format!("{PERFTEST} 192.0.2.3"), port), &mut tally)?;
    let Star { drops, marks, .. } = network.star;
    // rping prints a round's data only if that came back unchanged. Its exit status can be that of a race as it ends.
    let client = format!("test $({RPING} -c -v -a 192.0.2.3 | grep -c '^ping data') = 3");
    let rping = lines(&format!("{RPING} -s"), &client, port + 2);
    let intact = network.carry(rping, &mut Tally::default())?;

    let shared = tally
        .shared_clocks()
        .with_context(|| format!("the senders never sent together: see the logs in {}", out.display()))?;
    let [first, second] = tally.rates(shared).map(|rate| rate * 8.0 * CLOCK_KHZ as f64 / 1e6);
    let resends = tally.senders[0].resends + tally.senders[1].resends;
    let row = format!(
        "{name},{first:.2},{second:.2},{:.3},{drops},{resends},{marks},{},{finished},{intact}",
        (first + second) / 10.0,
        tally.cnps
    );
    Ok((row, tally))
}

fn main() -> Result<()> {
    let mut arguments = std::env::args().skip(1);
    let out = PathBuf::from(arguments.next().context("run this through testbench/softroce/run")?);
    let chosen = Vec::from_iter(arguments);
    let names = if chosen.is_empty() { RUNS.to_vec() } else { chosen.iter().map(String::as_str).collect() };
    names.iter().try_for_each(|name| builds(name).map(drop))?;

    let mut guests = (1..=3).map(|number| Guest::boot(&out, number)).collect::<Result<Vec<_>>>()?;
    for guest in &guests {
        ensure!(
            guest.statuses.recv_timeout(Duration::from_secs(300)).is_ok(),
            "a guest did not start: see {}",
            out.display()
        );
    }
    let mut table =
        "run,sender1_gbps,sender2_gbps,utilization,drops,resends,marks,cnps,perftest_finished,rping_intact\n"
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
