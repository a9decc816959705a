//! A block that holds each shape on which Rust and plain Verilog disagree, and each kind of state.

use super::Vectors;
use crate::random;
use rand::Rng;
use rnic_cc::constants::{ECN_CE, ROCE_PORT};
use rnic_cc::hdl::*;
use rnic_cc::ports::{Cause, Due};
use rnic_cc_cosim::driver::pins::Pin;

const RESULTS: usize = 44;
const BIAS: u64 = 77;
const HALF: usize = 8;
const PRIMES: [u64; 4] = [3, 5, 7, 11];
const SOON: Due = Due { valid: true, ns: U::wrapping(500) };

#[derive(LogicBlock)]
pub struct Specimen {
    clk: Signal<In, Clock>,
    a: Signal<In, U<8>>,
    b: Signal<In, U<8>>,
    w: Signal<In, U<16>>,
    x: Signal<In, U<64>>,
    n: Signal<In, U<6>>,
    flag: Signal<In, bool>,
    result: Vec<Signal<Out, U<64>>>,
    table: Vec<Constant<U<16>>>,
    absent: Constant<bool>,
    deadline: Constant<Due>,
    event: DFF<Cause>,
    small: Vec<Delay>,
    rows: Ram<U<16>>,
    queue: LutRam<U<8>>,
    squares: Rom<U<16>>,
    due: DFF<Due>,
    release: Signal<Local, U<16>>,
    time: Signal<Local, U<8>>,
    spare: Signal<Local, U<8>>,
    kept: Optional<Delay>,
    left_out: Optional<Delay>,
    no_input: Optional<Signal<In, U<8>>>,
    no_output: Optional<Signal<Out, U<8>>>,
    no_memory: Optional<Ram<U<8>>>,
    copy: DFF<Due>,
    _gain: u64,
}

/// Latency 1 clock.
#[derive(LogicBlock, Default)]
struct Delay {
    clock: Signal<In, Clock>,
    /// What goes in.
    time: Signal<In, U<8>>,
    spare: Signal<In, U<8>>,
    small: Signal<Out, U<8>>,
    spare_out: Signal<Out, U<8>>,
    /// Holds it for about 1 µs.
    wait: DFF<U<8>>,
    spare_state: DFF<U<8>>,
}

impl Logic for Delay {
    #[hdl_gen]
    fn update(&mut self) {
        self.wait.d.next = self.time.val();
        self.spare_state.d.next = self.spare.val();
        self.small.next = self.wait.q.val();
        self.spare_out.next = self.spare_state.q.val();
    }
}

#[expect(clippy::erasing_op, reason = "the export has to fold it")]
impl Logic for Specimen {
    #[hdl_gen]
    fn update(&mut self) {
        // Verilog would widen these to their context.
        self.result[0].next = (self.a.val() + self.b.val()).get_bits::<64>(0);
        self.result[1].next = (self.a.val() + 1 == 0).into();
        self.result[2].next = (!self.a.val()).get_bits::<64>(0);
        self.result[3].next = ((self.w.val() * self.w.val()) >> 8).get_bits::<64>(0);
        self.result[4].next = (self.a.val() + self.b.val() > 100).into();
        self.result[5].next = (!self.a.val() == 255).into();
        self.result[6].next = (self.a.val() - self.b.val()).get_bits::<64>(0);
        self.result[7].next = ((self.a.val() << 3) >> 2).get_bits::<64>(0);
        self.result[8].next = ((self.a.val() << self.n.val()) >> 1).get_bits::<64>(0);

        // Verilog would bind these differently.
        self.result[9].next = (self.a.val() & self.b.val() == self.b.val()).into();
        self.result[10].next = (self.a.val() ^ self.b.val() < self.a.val() | 1).into();

        // Slices of expressions, beyond the word, and at offsets that are not constant.
        self.result[11].next = (self.w.val() * 3).get_bits::<9>(11).get_bits::<64>(0);
        self.result[12].next = self.w.val().get_bits::<12>(self.n.val().index()).get_bits::<64>(0);
        self.result[13].next =
            self.x.val().get_bits::<8>(self.n.val().get_bits::<3>(0).index() * 8 + 4).get_bits::<64>(0);
        self.result[14].next = self.x.val().get_bits::<8>((self.n.val() + 60).index()).get_bits::<64>(0);
        self.result[15].next = self.a.val().get_bit(self.n.val().index()).into();
        self.result[16].next =
            self.w.val().replace_bit(self.n.val().index(), self.flag.val()).get_bits::<64>(0);
        self.result[17].next = self
            .w
            .val()
            .replace_bit(0, self.flag.val())
            .replace_bit(15, self.a.val().xor())
            .get_bits::<64>(0);

        // What folding rewrites.
        self.result[18].next = self.x.val() >> self.a.val();
        self.result[19].next =
            (self.a.val().get_bits::<64>(0) << 40) | (self.w.val().get_bits::<64>(0) << 8) | self.flag.val();
        self.result[20].next = (self.a.val().get_bits::<64>(0) << 4) + self.b.val().get_bits::<64>(0);
        self.result[21].next = (self.x.val() * 16) ^ (self.x.val() & 0) ^ (self.x.val() >> 64);
        self.result[22].next = (self.a.val() ^ 255 | self.b.val() & 255).get_bits::<64>(0);
        self.result[23].next = (self.a.val().get_bits::<64>(0) < 255
            && self.a.val() < 256
            && self.b.val() >= 0
            && self.w.val().get_bits::<64>(0) != 0x1_0000)
            .into();
        self.result[24].next =
            (self.a.val().all() || !self.b.val().any() || self.a.val() <= self.b.val() && self.flag.val())
                .into();
        self.result[25].next =
            (self.w.val() + ROCE_PORT + self.flag.val() - self.table[2].val()).get_bits::<64>(0);
        self.result[26].next = (self.w.val().get_bits::<32>(0)
            * self.x.val().get_bits::<16>(8).get_bits::<32>(0))
        .get_bits::<64>(0);

        // A later assignment wins, and a read sees the earlier ones.
        self.release.next = self.w.val();
        for i in 0..4 {
            if self.a.val().get_bit(2 * i + 1) {
                self.release.next = self.release.val() + self.x.val().get_bits::<16>(16 * i);
            } else if self.b.val().get_bit(i) {
                self.release.next = self.release.val() ^ self.table[(i + 1) % 3].val();
            }
        }
        if self.absent.val() {
            self.release.next = self.table[self.table.len()].val();
        }
        self.result[27].next = self.release.val().get_bits::<64>(0);

        match self.a.val().get_bits::<4>(0).index() {
            0x0 => self.event.d.next = Cause::Hyper,
            0x1 => self.event.d.next = Cause::Cut,
            0b10 => {}
            0xA => self.event.d.next = self.b.val().get_bits::<2>(0).into(),
            12 => self.event.d.next = Cause::Additive,
            _ => self.event.d.next = Cause::Start,
        }
        self.result[28].next = self.event.q.val().into();
        match self.event.q.val() {
            Cause::Cut => self.result[28].next = self.result[28].val() + 8,
            Cause::Hyper => self.result[28].next = ECN_CE.into(),
            _ => {}
        }

        for i in 0..3 {
            self.small[i].spare.next = self.b.val();
        }
        self.small[0].time.next = self.a.val();
        for i in 0..2 {
            self.small[i + 1].time.next = self.small[i].small.val();
        }
        self.result[29].next = self.small[2].small.val().get_bits::<64>(0);

        self.rows.write_enable.next = self.flag.val();
        self.rows.write_address.next = self.a.val().get_bits::<24>(0);
        self.rows.write_data.next = self.w.val();
        self.rows.read_enable.next = self.n.val().get_bit(0);
        self.rows.read_address.next = self.b.val().get_bits::<24>(0);
        self.result[30].next = self.rows.read_data.val().get_bits::<64>(0);
        self.queue.write_enable.next = !self.flag.val();
        self.queue.write_address.next = self.n.val().get_bits::<24>(0);
        self.queue.write_data.next = self.a.val();
        self.queue.read_address.next = self.b.val().get_bits::<24>(0);
        self.result[31].next = self.queue.read_data.val().get_bits::<64>(0);
        self.squares.read_address.next = self.a.val().get_bits::<24>(0);
        self.result[32].next = self.squares.read_data.val().get_bits::<64>(0);

        if self.n.val() == 1 {
            self.due.d.next = self.deadline.val();
        }
        self.result[33].next = (self.due.q.val() == self.deadline.val()).into();

        // Optional parts, and ports that are connected by name.
        self.time.next = self.a.val() ^ self.no_input.val();
        self.spare.next = self.b.val();
        connect!(self => self.kept, self.left_out: time, spare);
        self.no_output.next = self.a.val();
        self.no_memory.write_enable.next = true;
        self.no_memory.read_enable.next = true;
        self.no_memory.write_data.next = self.a.val();
        let nothing = self.left_out.small.val() | self.no_output.val() | self.no_memory.read_data.val();
        self.result[34].next = (self.kept.small.val() + nothing).get_bits::<64>(0);
        self.result[35].next = if self.left_out.is_present() || !self.kept.is_present() {
            1.into()
        } else {
            self.b.val().get_bits::<64>(0)
        };

        // A `let` keeps its Rust type, and hides an earlier one.
        let flag: U<8> = self.flag.val().into();
        let place = self.n.val().index();
        let sum = flag + 254;
        let sum = if sum == 255 { sum + self.a.val() } else { self.b.val() };
        self.result[36].next = sum.get_bits::<64>(0);
        self.result[37].next = self.x.val().get_bits::<HALF>((place + 40) * 2 - 80).get_bits::<64>(0);
        self.result[38].next = (U::<4>::from(self.flag.val()) + 15).get_bits::<64>(0);

        // Constants and parameters.
        self.result[39].next = (self.a.val() * self._gain + BIAS).get_bits::<64>(0);
        self.result[40].next = 0.into();
        for i in 0..=3 {
            let pair = i / 2;
            if self.a.val().get_bit(pair + i) {
                self.result[40].next = self.result[40].val() + PRIMES[i];
            }
        }
        self.result[41].next = match self.event.q.val() {
            Cause::Cut | Cause::Hyper => self.x.val(),
            Cause::Start => U::<8>::MAX.into(),
            _ => !self.x.val(),
        };

        // Records as values.
        let due = if self.flag.val() { SOON } else { self.copy.q.val() };
        match self.n.val().index() {
            0 => self.copy.d.next = Due::default(),
            1 | 2 => connect!(due => self.copy.d.next: valid, ns),
            HALF => self.copy.d.next = SOON,
            63 => self.copy.d.next = Due { ns: self.x.val().get_bits::<32>(0), ..due },
            _ => {}
        }
        self.result[42].next = self.copy.q.val().ns.get_bits::<64>(0);
        self.result[43].next = due.valid.into();
    }
}

impl Default for Specimen {
    fn default() -> Self {
        Self {
            clk: Signal::default(),
            a: Signal::default(),
            b: Signal::default(),
            w: Signal::default(),
            x: Signal::default(),
            n: Signal::default(),
            flag: Signal::default(),
            result: vec![Signal::default(); RESULTS],
            table: [0x1234, 0x8001, 0x00F3].map(constant).into(),
            absent: Constant::new(false),
            deadline: Constant::new(Due { valid: false, ns: 0x8000_0006.into() }),
            event: DFF::default(),
            small: (0..3).map(|_| Delay::default()).collect(),
            rows: Ram::new(6),
            queue: LutRam::new(4),
            squares: Rom::new(7, |number| (number * number).into()),
            due: DFF::default(),
            release: Signal::default(),
            time: Signal::default(),
            spare: Signal::default(),
            kept: optional(true),
            left_out: Optional::when(false, || unreachable!("an absent part is not built")),
            no_input: optional(false),
            no_output: optional(false),
            no_memory: Optional::when(false, || Ram::new(4)),
            copy: DFF::default(),
            _gain: 3,
        }
    }
}

impl Specimen {
    /// One clock of the Rust simulation, with the inputs in the order of the ports.
    pub fn tick(&mut self, [a, b, w, x, n, flag]: [u64; 6]) -> Vec<u64> {
        (self.a.next, self.b.next, self.w.next) = (a.into(), b.into(), w.into());
        (self.x.next, self.n.next, self.flag.next) = (x.into(), n.into(), flag == 1);
        for level in [false, true] {
            self.clk.next = level.into();
            assert!(simulate(self, 100), "the specimen does not settle");
        }
        self.result.iter().map(|result| result.val().get()).collect()
    }

    /// Seeded random inputs, half of them at the ends of their range.
    pub fn vectors(clocks: usize) -> Vectors {
        const INPUTS: [(&str, usize); 6] = [("a", 8), ("b", 8), ("w", 16), ("x", 64), ("n", 6), ("flag", 1)];
        let pin = |name: &str, bits, words| Pin { name: name.into(), bits, words, variants: vec![] };
        let (mut specimen, rng) = (Self::default(), &mut random::seeded(1));
        let clock = |_| {
            let inputs = INPUTS.map(|(_, bits)| {
                let (any, most) = (rng.random::<u64>() >> (64 - bits), u64::MAX >> (64 - bits));
                random::pick(rng, &[0, most, any, any])
            });
            (inputs.into(), specimen.tick(inputs))
        };
        Vectors {
            inputs: INPUTS.map(|(name, bits)| pin(name, bits, 1)).into(),
            outputs: vec![pin("result", 64, RESULTS)],
            clocks: (0..clocks).map(clock).collect(),
        }
    }
}
