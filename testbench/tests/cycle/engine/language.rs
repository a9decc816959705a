//! What programs mean, and what is refused.

use super::*;
use rand::Rng;
use rnic_cc_lang::Program;
use rnic_cc_testbench::random::{self, spread};

/// Of an expression in `x` and `y`, which are in 1,024ths.
fn value(expression: &str, x: i64, y: i64) -> f64 {
    let mut nic = model(&format!(
        "on ack {{ let x = bytes / 1024; let y = rtt / 1024; let z = {expression}; grant = z; grant = fraction(z) * 4194304 }}"
    ));
    nic.feedback(&event(Handler::Ack, 0, x as u64, y as u64)).unwrap();
    let [whole, fraction] = grants(&mut nic)[..] else { panic!("{expression}") };
    f64::from(whole as i32) + f64::from(fraction) / 4_194_304.0
}

#[test]
fn each_operation_is_within_a_part_in_30_000_of_floating_point() {
    type Truth = fn(f64, f64) -> f64;
    let cases: [(&str, Truth); 12] = [
        ("x + y * 2 - -3", |x, y| x + y * 2.0 + 3.0),
        ("x * y", |x, y| x * y),
        ("x / y", |x, y| x / y),
        ("x / 7us", |x, _| x / 7e3),
        ("x / 4", |x, _| x / 4.0),
        ("x / sqrt(y)", |x, y| x / y.sqrt()),
        ("sqrt(y)", |_, y| y.sqrt()),
        ("x * pow(0.99, y)", |x, y| x * 0.99f64.powf(y)),
        ("clamp(x, -1, y)", |x, y| x.max(-1.0).min(y)),
        ("abs(x) - y", |x, y| x.abs() - y),
        ("floor(x)", |x, _| x.floor()),
        ("y * 40Gbps + 1KiB + 50%", |_, y| y * 5.0 + 1_024.5),
    ];
    let rng = &mut random::seeded(1);
    for (expression, truth) in cases {
        for _ in 0..200 {
            let (x, y) = (
                spread(rng, 1, 20_000_000) as i64 * if rng.random() { 1 } else { -1 },
                spread(rng, 1, 1_000_000) as i64,
            );
            let (seen, expected) = (value(expression, x, y), truth(x as f64 / 1_024.0, y as f64 / 1_024.0));
            assert!(
                (seen - expected).abs() <= expected.abs() / 30_000.0 + 1e-6,
                "{expression} of {x}, {y}: {seen}, not {expected}"
            );
        }
    }
}

#[test]
fn logarithms_and_powers_of_run_time_values_follow_floating_point() {
    let rng = &mut random::seeded(2);
    let edges = [1, 1_023, 1_024, 1_025, 1 << 19, (1 << 20) - 1, i32::MAX.into()];
    for x in edges.into_iter().chain((0..300).map(|_| spread(rng, 1, i32::MAX as u64) as i64)) {
        let (real, y) = (x as f64 / 1_024.0, x % 2_000 - 1_000);
        for (expression, expected) in [
            ("log2(x)", real.log2()),
            ("log2(x * 1024)", real.log2() + 10.0),
            ("log2(x / 4096)", real.log2() - 12.0),
        ] {
            assert!((value(expression, x, 0) - expected).abs() < 1e-4, "{expression} of {real}");
        }
        let (seen, expected) = (value("pow(x, y)", x, y), real.powf(y as f64 / 1_024.0));
        assert!(
            (seen - expected).abs() <= expected / 10_000.0 + 1e-6,
            "{real} to {y}: {seen}, not {expected}"
        );
    }
    let exact =
        ["pow(x, 2)", "pow(x, 3)", "2 * pow(x, 5)", "1 / pow(x, 3)"].map(|power| value(power, -2_048, 0));
    assert_eq!(exact, [4.0, -8.0, -64.0, -0.125]);
    assert!((value("log2(x)", 0, 0) + 22.0).abs() < 1e-4);
}

#[test]
fn a_remainder_is_exact_and_never_negative() {
    let rng = &mut random::seeded(3);
    for _ in 0..300 {
        let [x, y] = [i32::MAX as u64, 1 << 20]
            .map(|max| spread(rng, 1, max) as i64 * if rng.random() { 1 } else { -1 });
        assert_eq!(value("x % y", x, y) * 1_024.0, x.rem_euclid(y) as f64, "{x} % {y}");
        assert_eq!(value("x % y", x / y * y, y), 0.0, "a multiple of {y}");
        assert_eq!(
            [value("bytes % 3", x, 0), value("bytes%4KiB", x, 0)],
            [3, 4_096].map(|by| x.rem_euclid(by) as f64)
        );
    }
    assert_eq!(
        ["10 % 4", "10%y", "50% - 1", "x * 50%", "x % (y - 3)"].map(|text| value(text, 8_192, 3_072)),
        [2.0, 1.0, -0.5, 4.0, 8.0]
    );
}

#[test]
fn a_credit_with_its_flag_set_is_the_size_event() {
    let mut nic = model("on credit { grant = credit }\non size { grant = 2 * bytes }");
    for flag in [true, false] {
        nic.feedback(&rnic_cc::ports::Feedback { flag, ..event(Handler::Credit, 0, 700, 0) }).unwrap();
    }
    assert_eq!(grants(&mut nic), [1_400, 700]);
}

#[test]
fn conditions_choose_as_they_do_in_rust() {
    let program = "on ack {\nif bytes < rtt and not (bytes == 1 or rtt >= 3) { grant = 1 }\n\
        else if bytes > rtt or bytes <= 0 { if rtt { grant = 2 } } else if bytes != 2 { grant = 3 } else { grant = 4 }\n}";
    for (x, y) in (0..16).map(|pair| (pair / 4, pair % 4)) {
        let mut nic = model(program);
        nic.feedback(&event(Handler::Ack, 0, x, y)).unwrap();
        let expected = match () {
            _ if x < y && !(x == 1 || y >= 3) => vec![1],
            _ if x > y || x == 0 => Vec::from_iter((y != 0).then_some(2)),
            _ => vec![if x != 2 { 3 } else { 4 }],
        };
        assert_eq!(grants(&mut nic), expected, "{x}, {y}");
    }
}

#[test]
fn a_file_as_people_save_it_is_the_same_program() {
    let clean =
        "version 1\nparam step = 5Mbps\non ack {\n    if ecn { rate /= 2 } else { rate += step }\n}\n";
    let untidy = "\u{feff}# Mine\r\n\r\nVERSION = 1\r\nParam Step=5 Mbps // up\r\nOn ACK\r\n{\r\n\tIF ECN {\r\n\t\trate/=2;\r\n\t}\r\n\tElse { rate += STEP }\r\n}";
    let words = |text| Program::compile("", text).unwrap().image(ENVIRONMENT, "paper", &[]).unwrap().words();
    assert_eq!(words(untidy), words(clean));
}

#[test]
fn a_bad_program_is_refused_with_its_line_and_cause() {
    let long = format!("state x = 0\non ack {{\n{}}}", "x += 1\n".repeat(300));
    let many = (0..70).map(|number| format!("grant = rtt + {number}\n")).collect::<String>();
    for (text, message) in [
        ("on ack {\n rate = rtt +\n}", "3: expected a value"),
        ("on ack {\n rate = rtts\n}", "3: `rtts` is unknown here; the nearest name is `rtt`"),
        ("on cnp {\n rate = rtt\n}", "3: `rtt` is unknown here"),
        ("on ack {\n while rtt { }\n}", "3: expected"),
        ("on akc { }", "2: there is no event `akc`"),
        ("on ack { }\non ack { }", "3: `on ack` is given twice"),
        ("param a = 1\non ack { a = 2 }", "3: `a` cannot be set"),
        ("state bytes = 1\non ack { }", "2: the name `bytes` is taken by `on ack`"),
        (
            "state a[8] = 0; state b[8] = 0; state c[8] = 0\nstate d[8] = 0\nstate e = 0",
            "4: a QP has at most 32 words",
        ),
        ("on size { }\non size { }", "3: `on size` is given twice"),
        ("on ack { rate = rtt % 0 }", "2: a divisor here is 0"),
        ("state a[2] = 0\non ack { a[hop] = 1 }", "3: only `on telemetry`"),
        ("state a[2] = 0\non telemetry { a[queue] = 1 }", "3: the only index is `hop`"),
        ("param p = 1\non telemetry { rate = p[hop] }", "3: `p` is no array"),
        ("state a = b\nstate b = 1", "2: a state starts from"),
        ("state a = a + 1", "2: a state starts from"),
        ("on ack { if 1 < rtt < 5 { } }", "2: comparisons do not chain"),
        ("on ack { rate = timer }", "2: `timer` can be set but not read"),
        ("on ack { rate = 5GBps }", "2: \"5GBps\" is no number"),
        ("on ack { rate = rtt < 3 }", "2: `<` can only stand in an `if`"),
        ("on ack { rate = min(rtt) }", "2: `min` takes 2 values, not 1"),
        ("on ack { rate = rtt / 0 }", "2: a divisor here is 0"),
        ("on ack {\n timer = now + 3s }", "3: a value here is 3000000000"),
        ("param a = b\nparam b = 1", "2: `b` is not a parameter that is declared above"),
        ("profile paper { a = 1 }", "2: `a` is not declared"),
        ("profile mine { }", "2: there is no profile `mine`"),
        ("on ack {\n rate = 1", "3: the file ends before"),
        (&format!("on ack {{ rate = {}1 }}", "(".repeat(40)), "2: brackets nest"),
        (&long, "a program has at most 256 instructions"),
        (&format!("on ack {{\n{many}}}"), "67: a program has at most 64 different constants"),
    ] {
        let program = Program::compile("mine", &format!("version 1\n{text}"));
        let error =
            program.and_then(|program| program.image(ENVIRONMENT, "paper", &[])).unwrap_err().to_string();
        assert!(error.starts_with("mine:") && error.contains(message), "{text}: {error}");
    }
    for (text, message) in [("", "starts with `version 1`"), ("version 2", "reads programs of version 1")] {
        assert!(Program::compile("mine", text).unwrap_err().to_string().contains(message));
    }
}
