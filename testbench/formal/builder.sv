// The CNP port keeps to AXI4-Stream, sends one unbroken frame for each request, and neither of the
// builder's queues overflows. On the wide bus this is about lane 0, which drives tvalid and tlast.
module builder (
    input clock, word_valid, request_valid, tready,
    input [23:0] word_qp, request_qp,
    input [3:0] word_number,
    input [63:0] word_data
);
    `SWEEP
    // The last halfword of each row's CNP, which has from 74 to 102 bytes.
    (* anyconst *) wire [5:0] end_0, end_1;
    wire [63:0] tdata;
    wire [7:0] tkeep;
    wire tvalid, tlast, done;

    rnic_cc_builder dut (
        .clock, .clear(sweeping), .word_valid, .word_qp, .word_number, .word_data,
        .last_halfword(word_qp[0] ? end_1 : end_0), .request_valid, .request_qp,
        .tdata_0(tdata), .tkeep_0(tkeep), .control_tvalid(tvalid), .control_tlast(tlast), .tready, .done
    );
    `PROBE(requests, 5, dut.u_requests.count)

    reg [1:0] composed = 0;
    reg [4:0] outstanding = 0;
    reg stalled = 0, in_frame = 0, was_at_limit = 0;
    reg [72:0] last_beat;

    always @(posedge clock) begin
        if (word_valid) composed[word_qp[0]] <= 1;
        outstanding <= outstanding + request_valid - done;
        stalled <= tvalid && !tready;
        last_beat <= {tdata, tkeep, tlast};
        if (tvalid && tready) in_frame <= !tlast;
        if (outstanding == `LIMIT && stalled) was_at_limit <= 1;
    end

    `GIVEN(end_0 >= 36 && end_0 <= 50 && end_1 >= 36 && end_1 <= 50)
    `GIVEN(!request_valid || (!sweeping && &composed && outstanding < `LIMIT))

    `CLAIM(holds_a_stalled_beat, !stalled || (tvalid && {tdata, tkeep, tlast} == last_beat))
    `CLAIM(leaves_no_gap_in_a_frame, tvalid || !in_frame)
    `CLAIM(sends_only_when_asked, outstanding > done || !tvalid)
    `CLAIM(keeps_every_request, !(request_valid && requests[4]))
    `COVER(was_at_limit && done)

    // Each outstanding frame has its last beat in one place. This makes the claims inductive.
    `PROBE(reading, 1, dut.cursor_valid)
    `PROBE(read_1, 2, dut.u_reading.stages_1_valid,dut.u_reading.stages_1_last)
    `PROBE(read_2, 2, dut.u_reading.stages_0_valid,dut.u_reading.stages_0_last)
    `PROBE(queued, 5, dut.u_lanes_0.u_queue.frames)
    `PROBE(spare, 2, dut.u_lanes_0.u_port.spare_filled,dut.u_lanes_0.u_port.spare_last)
    wire [6:0] found = requests + reading + &read_1 + &read_2 + queued + &spare + (tvalid && tlast) + done;
    `CLAIM(accounts_for_every_frame, outstanding == found && outstanding <= `LIMIT)

    // And these say where each stage is within its frame.
    `PROBE(cursor, 6, dut.cursor_qp[0],dut.cursor_last,dut.cursor_beat)
    `PROBE(lengths, 12, dut.lengths[1],dut.lengths[0])
    `PROBE(has_request, 1, dut.requests_filled)
    `PROBE(partial, `BEATS, dut.u_lanes_0.u_queue.partial)
    `PROBE(mid_frame, 1, dut.u_lanes_0.u_queue.mid_frame)
    wire [3:0] beat = cursor[3:0], last_of_frame = `BEATS == 2 ? 1 : (cursor[5] ? end_1 : end_0) >> 2;
    reg [3:0] beat_1, beat_2;
    always @(posedge clock) {beat_2, beat_1} <= {beat_1, beat};
    `CLAIM(starts_empty, !sweeping || (outstanding == 0 && partial == 0 && !mid_frame && !stalled))
    `CLAIM(shows_requests, has_request == (requests != 0))
    `CLAIM(knows_lengths, (!composed[0] || lengths[5:0] == end_0) && (!composed[1] || lengths[11:6] == end_1))
    `CLAIM(reads_composed_rows, outstanding == 0 || &composed)
    `CLAIM(reads_to_the_end, !reading || (beat <= last_of_frame && cursor[4] == (beat == last_of_frame)))
    `CLAIM(pushes_in_step, partial == (read_2[1] ? (1 << beat_2) - 1 : 0))
    `CLAIM(pops_in_step, mid_frame == (spare[1] ? !spare[0] : tvalid ? !tlast : in_frame) && (tvalid || !spare[1]))
endmodule

// The data is left free: no claim depends on it. `BEATS` is the length of the longest frame.
module rnic_cc_builder_lanes_0_queue (
    input clock, clear, push, pop, tail_last,
    input [63:0] tail_data,
    input [5:0] tail_last_halfword,
    output filled, head_last,
    output [63:0] head_data,
    output [5:0] head_last_halfword
);
    // No more than the 64 places of the real queue.
    localparam DEPTH = `LIMIT * `BEATS;

    (* anyseq *) wire [69:0] anything;
    wire [DEPTH-1:0] held, lasts;
    assign {head_data, head_last_halfword} = anything;
    queue_model #(.DEPTH(DEPTH)) queue (
        .clock, .clear, .push, .pop, .filled, .tail(tail_last), .head(head_last), .held, .entries(lasts)
    );

    // The rest makes the claims inductive. `partial` has a bit for each beat of the unfinished frame.
    reg [`BEATS-1:0] partial = 0;
    reg [4:0] frames = 0;
    reg mid_frame = 0;
    // Bit n: more than n of the beats from this place on end a frame.
    wire [`LIMIT:0] ends_from [0:DEPTH];
    wire [DEPTH+`BEATS:0] taken = held;

    always @(posedge clock) begin
        if (push) partial <= tail_last ? 0 : {partial, 1'b1};
        if (pop && filled) mid_frame <= !head_last;
        frames <= frames + (push && tail_last) - (pop && filled && head_last);
    end

    assign ends_from[DEPTH] = 0;
    for (genvar i = 0; i < DEPTH; i++) begin : place
        wire [`BEATS:0] after = taken[i+1 +: `BEATS+1];
        wire [`BEATS-1:0] run = lasts >> i;
        assign ends_from[i] = held[i] && lasts[i] ? {ends_from[i+1], 1'b1} : ends_from[i+1];
        `LEMMA(held[i] || !after[0])
        `LEMMA(!taken[i+`BEATS-1] || run != 0)
        `LEMMA(!(held[i] && after == partial) || lasts[i])
    end
    `CLAIM(has_the_next_beat, filled || !mid_frame)
    `CLAIM(counts_frames, ends_from[0] == (1 << frames) - 1)
    `CLAIM(frame_is_short, (partial & (partial + 1)) == 0 && !partial[`BEATS-1])
endmodule
