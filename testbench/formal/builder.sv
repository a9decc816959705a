// The CNP port keeps to AXI4-Stream, and every CNP that is issued is sent unbroken or discarded, once. The
// composer is cut out, so rows may be replaced and overwritten with anything at any time.
module builder (
    input clock, issued_valid, tready,
    input [23:0] issued_qp
);
    `SWEEP
    wire [63:0] tdata;
    wire [7:0] tkeep;
    wire tvalid, tlast, done, discarded;

    rnic_cc_transmit dut (
        .clock, .rst(sweeping), .sweeping, .issued_valid, .issued_qp, `TREADY, .done, .discarded,
        .`TDATA(tdata), .`TKEEP(tkeep), .control_tvalid(tvalid), .control_tlast(tlast)
    );

    reg [4:0] outstanding = 0;
    reg stalled = 0, in_frame = 0, left = 0, was_discarded = 0, was_at_limit = 0;
    reg [72:0] last_beat;

    always @(posedge clock) begin
        outstanding <= outstanding + issued_valid - done;
        stalled <= tvalid && !tready;
        last_beat <= {tdata, tkeep, tlast};
        if (tvalid && tready) in_frame <= !tlast;
        left <= tvalid && tready && tlast;
        was_discarded <= discarded;
        if (outstanding == `LIMIT && stalled) was_at_limit <= 1;
    end

    `GIVEN(!issued_valid || (!sweeping && outstanding < `LIMIT))

    `CLAIM(holds_a_stalled_beat, !stalled || (tvalid && {tdata, tkeep, tlast} == last_beat))
    `CLAIM(leaves_no_gap_in_a_frame, tvalid || !in_frame)
    `CLAIM(sends_only_when_asked, outstanding > done || !tvalid)
    `CLAIM(reports_each_frame, done == (left || was_discarded) && !(left && was_discarded))
    `COVER(was_at_limit && was_discarded)

    // Each outstanding CNP is in one place, so none is lost or sent twice.
    `PROBE(write_at, 4, dut.u_requests.write_at)
    `PROBE(read_at, 4, dut.u_requests.read_at)
    `PROBE(has_oldest, 1, dut.u_requests.has_oldest)
    `PROBE(in_store, 1, dut.u_port.beat_valid)
    wire [3:0] queued = (write_at - read_at) & (`LIMIT - 1);
    wire [5:0] found = queued + has_oldest + in_store + (tvalid && tlast) + discarded + done;
    `CLAIM(accounts_for_every_frame, outstanding == found && outstanding <= `LIMIT && (has_oldest || queued == 0))
endmodule
