// The beats of each QP leave the shaper unchanged, in order, and with none missing or repeated, and frames do not mix.
// Each beat carries its QP, its number in that QP and whether it is a last one. The pacer is free.
module shaper (input clock, offers, tlast, next_qp, takes, changes, changed_qp, stops);
    // The sweep frees only 24 pages, so that the stack also has to wait for room.
    reg rst = 1;
    reg [4:0] swept = 0;
    wire sweeping = swept < 24;
    always @(posedge clock) {rst, swept} <= {1'b0, swept + 5'(!rst && sweeping)};

    wire tready, beat_valid, beat_last;
    wire [63:0] data;
    reg qp = 0, announces = 0, announced_qp = 0, is_first = 1;
    reg [2:0] sent [0:1];
    reg [2:0] seen [0:1];
    reg [1:0] may_send = 2'b11;
    initial {sent[0], sent[1], seen[0], seen[1]} = 0;
    wire tvalid, advance;
    wire enters = tvalid && tready && !rst;
`ifdef BEATS
    // With a few beats and no stalls, the solver gets as far as the queues.
    reg [3:0] beats = 0;
    always @(posedge clock) beats <= beats + 4'(enters);
    assign {tvalid, advance} = {beats < `BEATS, 1'b1};
    `GIVEN(beats < `BEATS - 1 || tlast)
`else
    assign {tvalid, advance} = {offers, takes};
`endif
    wire allows = sweeping || changes;
    wire allowed_qp = sweeping ? swept[0] : changed_qp;

    rnic_cc_shaper dut (
        .clock, .rst, .sweep_valid(sweeping), .sweep_qp({19'd0, swept}), .open(!sweeping), .tready,
        .control_tvalid(tvalid), .control_tlast(tlast), .control_tuser(1'b0), .tdata_0({59'd0, tlast, qp, sent[qp]}),
        .frame_valid(announces), .frame_kind_is_data(1'b1), .frame_kind_is_ack(1'b0), .frame_kind_is_response(1'b0),
        .frame_found_valid(1'b1), .frame_found_row({9'd0, announced_qp}), .frame_edit_sets_ect(1'b0),
        .paced_valid(sweeping), .paced_row({9'd0, swept[0]}), .paced_value(1'b1),
        .allowed_valid(allows), .allowed_row({9'd0, allowed_qp}), .allowed_value(sweeping || !stops),
        .may_send_0({62'd0, may_send}), .departure_taken(1'b1),
        .beat_valid, .beat_last, .data_0(data), .advance_0(advance)
    );

    reg in_frame = 0, frame_qp = 0;
    wire leaves = !sweeping && beat_valid && advance;
    always @(posedge clock) begin
        {announces, announced_qp} <= {enters && is_first, qp};
        if (enters) {sent[qp], is_first} <= {sent[qp] + 3'd1, tlast};
        if (enters && tlast) qp <= next_qp;
        if (allows) may_send[allowed_qp] <= sweeping || !stops;
        if (leaves) {seen[data[3]], in_frame, frame_qp} <= {data[2:0] + 3'd1, !beat_last, data[3]};
    end

    `CLAIM(keeps_order, !leaves || data[2:0] == seen[data[3]])
    `CLAIM(keeps_frames_whole, !leaves || (beat_last == data[4] && (!in_frame || data[3] == frame_qp)))
`ifdef BEATS
    // The first frame is of QP 0, so it has been held.
    `COVER(leaves && !data[3] && seen[0] == 0 && seen[1] != 0)
`else
    `COVER(leaves && seen[0] != 0 && data[3])
`endif
endmodule
