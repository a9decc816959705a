// Each CNP that is issued has one window, which ends in its turn, under its row, and no sooner than
// `window_ns` after the CNP left. One window, picked freely, is followed. Time has all 32 bits.
module windows (
    input clock, issued_valid, done, end_taken, pick,
    input [23:0] issued_qp,
    input [31:0] now_ns
);
    // engine.sv proves that a row has at most four.
    localparam MOST_OPEN = 8;

    (* anyconst *) wire [23:0] window_ns;
    wire ended_valid;
    wire [23:0] ended_qp;

    rnic_cc_events_cnp_engine_windows dut (
        .clock, .clear(1'b0), .window_ns, .now_ns, .issued_valid, .issued_qp, .done,
        .ended_valid, .ended_qp, .end_taken
    );

    // Windows that are queued, those of them whose CNP has left, and those before the one followed.
    reg [3:0] issued = 0, begun = 0, ahead = 0;
    reg popping = 0, following = 0, row;
    reg [31:0] left_ns, last_ns;
    wire offered = ended_valid && !popping;
    wire has_left = following && ahead < begun;
    wire [31:0] elapsed_ns = last_ns - left_ns;

    always @(posedge clock) begin
        popping <= end_taken;
        last_ns <= now_ns;
        issued <= issued + issued_valid - popping;
        begun <= begun + done - popping;
        if (!has_left) left_ns <= now_ns;
        if (!following) {following, ahead, row} <= {issued_valid && pick, issued - popping, issued_qp[0]};
        else if (popping && ahead == 0) following <= 0;
        else ahead <= ahead - popping;
    end

    `GIVEN(!issued_valid || issued < MOST_OPEN)
    `GIVEN(!done || begun < issued)
    `GIVEN(!end_taken || offered)
    // Time never goes back, and may wrap.
    `GIVEN(!has_left || !elapsed_ns[31])

    `CLAIM(ends_only_what_began, !ended_valid || begun != 0)
    `CLAIM(lasts_long_enough, !(offered && following && ahead == 0) || (ended_qp == row && elapsed_ns >= window_ns))
    `COVER(end_taken && following && ahead == 0 && window_ns > 1000 && last_ns < left_ns && issued > 1)

    // The rest makes the claims inductive.
    `PROBE(leaving_held, 8, dut.u_leaving.queue.held)
    `PROBE(open_held, 8, dut.u_open.queue.held)
    `PROBE(leaving, 208, dut.u_leaving.queue.entries)
    `PROBE(open, 464, dut.u_open.queue.entries)
    `CLAIM(counts, begun <= issued && issued <= MOST_OPEN && (!following || ahead < issued))
    `CLAIM(queues, leaving_held == (1 << (issued - begun)) - 1 && open_held == (1 << begun) - 1)
    for (genvar i = 0; i < MOST_OPEN; i++) begin : place
        `LEMMA(!(following && !has_left && ahead - begun == i) || leaving[26*i+2] == row)
        `LEMMA(!(has_left && ahead == i) || (open[58*i+2] == row && open[58*i+26 +: 32] == left_ns))
    end
endmodule

module rnic_cc_events_cnp_engine_windows_leaving (
    input clock, clear, push, pop,
    input [23:0] tail_qp,
    input [1:0] tail_doublings,
    output [23:0] head_qp,
    output [1:0] head_doublings
);
    small_queue_model #(.WIDTH(26), .DEPTH(8)) queue (
        .clock, .clear, .push, .pop, .tail({tail_qp, tail_doublings}), .head({head_qp, head_doublings})
    );
endmodule

module rnic_cc_events_cnp_engine_windows_open (
    input clock, clear, push, pop,
    input [31:0] tail_start_ns,
    input [23:0] tail_qp,
    input [1:0] tail_doublings,
    output not_empty,
    output [31:0] head_start_ns,
    output [23:0] head_qp,
    output [1:0] head_doublings
);
    queue_model #(.WIDTH(58), .DEPTH(8)) queue (
        .clock, .clear, .push, .pop, .not_empty,
        .tail({tail_start_ns, tail_qp, tail_doublings}), .head({head_start_ns, head_qp, head_doublings})
    );
endmodule
