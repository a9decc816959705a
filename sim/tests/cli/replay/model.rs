//! `--nic model`, and the registers that `--set` changes.

use super::*;

const FILES: [&str; 5] = ["frames.csv", "rates.csv", "qps.csv", "cnps.pcap", "report.html"];

fn marked(host: u16, qp: u32) -> Packet {
    let local_ip = [10, 0, (host >> 8) as u8, host as u8].into();
    Packet::to(&Connection { local_ip, ..connection((1, qp), (2, qp)) }).marked()
}

#[test]
fn the_model_writes_the_bytes_that_the_rtl_does() {
    let (ends, hours_ns) = (connection((1, 17), (2, 23)), 36_000_000_000 * US);
    let tagged = Connection { tags: vec![0x8100_A005], ..connection((1, 9), (2, 4)) };
    let packets = [
        Packet::to(&ends).cnp(),
        Packet::to(&ends).marked(),
        Packet::to(&tagged).marked(),
        Packet::to(&connection((1, 17), (7, 23))).cnp(),
        Packet::from_local(&ends).payload(900),
    ];
    let records = (0..20).map(|index| {
        let packet = Packet { psn: index as u32, ..packets[index as usize % packets.len()].clone() };
        Record::at(index / 10 * hours_ns + index * 2 * US, packet.bytes())
    });
    let silences = Pcap::default().file(&Vec::from_iter(records));
    for (file, flags) in [
        (&congested_capture(), "--tail 200us"),
        (&silences, "--line-rate 20Mbps --set dcqcn.increase_bytes=500B"),
        (&silences, "--line-rate 20Mbps --profile nvidia --set mlx5.roce_cc_prio_mask=8"),
    ] {
        let [rtl, model] = ["rtl", "model"].map(|nic| {
            Replay::bytes(file, &Vec::from_iter(flags.split(' ').chain(["--width", "512", "--nic", nic])))
        });
        FILES.iter().for_each(|name| assert!(rtl.read(name) == model.read(name), "{flags}: {name}"));
        assert!(!model.cnps().is_empty() && model.stderr == rtl.stderr);
    }
}

#[test]
fn each_host_has_its_own_port_though_all_use_one_qpn() {
    let marks = (0..300).map(|host| marked(host, 17)).chain([marked(0, 18), marked(1, 19)]);
    let records = Vec::from_iter(marks.map(|packet| Record::at(0, packet.bytes())));
    let cnps = Replay::records(&records, &["--nic", "model", "--profile", "nvidia"]).cnps();
    assert_eq!(Vec::from_iter(cnps.iter().map(|cnp| cnp.0)), [&[0; 300][..], &[4 * US; 2]].concat());
}

#[test]
fn mlx5_names_set_the_window_and_the_cnps_class() {
    let records = [0, 1].map(|at_us| Record::at(at_us * US, marked(1, 17).bytes()));
    let flags = ["--nic", "model", "--set", "mlx5.min_time_between_cnps=9", "--set", "mlx5.cnp_dscp=40"];
    let cnps = Replay::records(&records, &flags).cnps();
    assert_eq!(
        Vec::from_iter(cnps.iter().map(|(at_ns, cnp)| (*at_ns, cnp.traffic_class >> 2))),
        [(0, 40), (9 * US, 40)]
    );
}
