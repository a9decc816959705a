// A miss gets the line that its QP last left with, however reads and writes overtake each other.
// The only other outcomes are reported: the write failed, or the read did.
// One QP is watched, in the lowest bit of its line's first and last words. Its neighbour in the bitmap
// stands for all others.
`define LINE (128 * 16 + 64 * 5)
// The words of a line before its header.
`define BODY 5
module write_back (
    input clock, miss_valid, evicts, pick, departs, takes, hold_landing,
    input misses_ours,
    input departing_bit, awready, wready, bvalid, write_fails, arready, rvalid, read_fails, noise
);
    localparam OTHER = 24'd4, WATCHED = 24'd5;

    `SWEEP
    wire fill_valid, fill_stored, header_valid, header_error, departure_taken, lost_valid;
    wire awvalid, wvalid, wlast, arvalid;
    wire [23:0] fill_qp, lost_qp;
    wire [63:0] header_word, body, awaddr, araddr, wdata;

    // The memory. A line holds noise from when its write begins until that is answered without error.
    reg addressed = 0, complete = 0, writes_ours = 0, reading = 0, reads_ours = 0, sound = 0;
    reg [2:0] write_beat = 0, read_beat = 0;
    reg [1:0] words = 0;
    wire rlast = read_beat == `BODY;
    wire rdata = reads_ours && sound && (read_beat == 0 || rlast) ? words[rlast] : noise;
    always @(posedge clock) if (!sweeping) begin
        if (awvalid && awready) begin
            {addressed, write_beat, writes_ours} <= {1'b1, 3'd0, awaddr == `LINE};
            if (awaddr == `LINE) sound <= 0;
        end
        if (wvalid && wready) begin
            {write_beat, complete} <= {write_beat + 1'b1, wlast};
            if (writes_ours && (write_beat == 0 || write_beat == `BODY)) words[write_beat != 0] <= wdata[0];
        end
        if (bvalid) {addressed, complete, sound} <= {2'b0, writes_ours ? !write_fails : sound};
        if (arvalid && arready) {reading, read_beat, reads_ours} <= {1'b1, 3'd0, araddr == `LINE};
        if (rvalid) {reading, read_beat} <= {!rlast, read_beat + 1'b1};
    end
    `GIVEN(!(awready && addressed) && !(arready && reading))
    `GIVEN((!wready || (addressed && !complete)) && (!bvalid || complete) && (!rvalid || reading))

    // The rest of the cache: an eviction is followed by its departure, and a miss by its fill.
    reg resident = 1, missing = 0, leaving = 0, leaving_ours = 0, has_line = 0, line = 0, met_its_write = 0;
    reg [1:0] misses = 0, unlanded = 0;
    reg [`BODY-1:0] draining = 0;
    wire fill_taken = takes && !sweeping && fill_valid && (header_valid || !fill_stored) && !draining;
    wire fills_ours = fill_taken && fill_qp == WATCHED;
    wire hands = departs && departure_taken;
    `PROBE(landed, 1, dut.landed_valid)
    always @(posedge clock) if (!sweeping) begin
        misses <= misses + miss_valid - fill_taken;
        unlanded <= unlanded + evicts - landed;
        draining <= fill_taken && fill_stored ? {`BODY{1'b1}} : draining >> 1;
        if (hands) leaving <= 0;
        if (hands && leaving_ours) {has_line, line} <= {1'b1, departing_bit};
        if (evicts) {leaving, leaving_ours} <= {1'b1, pick};
        if (evicts && pick) resident <= 0;
        if (lost_valid && lost_qp == WATCHED) has_line <= 0;
        if (miss_valid && misses_ours) {missing, met_its_write} <= {1'b1, leaving && leaving_ours};
        if (fills_ours) {resident, missing} <= 2'b10;
    end
    `GIVEN(!sweeping || !(miss_valid || evicts || departs))
    `GIVEN(!evicts || (!leaving && unlanded < `AT_ONCE && (resident || !pick)))
    `GIVEN(!departs || leaving)
    `GIVEN(!miss_valid || (misses < `AT_ONCE && (!misses_ours || !(resident || missing))))

    rnic_cc_cache_store_memory dut (
        .clock, .rst(1'b0), .sweep_valid(sweeping), .sweep_qp({21'b0, swept}),
        .settings_cache_base_low(0), .settings_cache_base_high(0),
        .miss_valid, .miss_qp(OTHER | misses_ours), .evicts, .hold_landing, .lost_valid, .lost_qp,
        .fill_valid, .fill_qp, .fill_stored, .fill_taken, .body, .body_taken(draining[0]),
        .header_valid, .header_word, .header_error, .header_taken(fill_taken && fill_stored),
        .departure_qp_valid(departs), .departure_qp_qp(OTHER | leaving_ours), .departure_taken,
        .departure_context_dcqcn_rate_kbps(departing_bit),
        .departure_header_peer_live(departing_bit),
        .from_frames_read_valid(1'b0), .from_frames_wants_to_write(1'b0), .from_frames_write_valid(1'b0),
        .request_awvalid(awvalid), .request_awaddr(awaddr), .request_wvalid(wvalid), .request_wdata(wdata),
        .request_wlast(wlast), .request_arvalid(arvalid), .request_araddr(araddr),
        .response_awready(awready), .response_wready(wready), .response_arready(arready),
        .response_bvalid(bvalid), .response_bid(2'b0), .response_bresp({write_fails, 1'b0}),
        .response_rvalid(rvalid), .response_rid(2'b0), .response_rresp({read_fails, 1'b0}),
        .response_rdata({63'b0, rdata}), .response_rlast(rlast)
    );
    `PROBE(scans, 1, dut.scanner_read_valid)
    `GIVEN(!scans)

    // order.sv proves this, and the reader's counters are cut out here.
    `PROBE(step, 3, dut.u_reader.step)
    `PROBE(in_order, 1, dut.u_reader.in_order)
    localparam ORDER = 2;
    reg [1:0] owed = 0;
    always @(posedge clock) if (!sweeping) owed <= miss_valid ? unlanded - landed : owed - (landed && owed);
    `GIVEN(!(step == ORDER && in_order && owed))

    wire arrives = fills_ours && fill_stored && !header_error;
    `CLAIM(waits_for_its_line, !fills_ours || (missing && !(leaving && leaving_ours) && fill_stored == has_line))
    `CLAIM(gets_its_last_line, !arrives || (header_word[0] == line && body[0] == line))
    `COVER(arrives && line && met_its_write)
endmodule

module rnic_cc_cache_store_memory_reader_misses (
    input clock, clear, push, pop, input [23:0] tail_qp, input [7:0] tail_evictions,
    output not_empty, output [23:0] head_qp, output [7:0] head_evictions
);
    assign head_qp[23:1] = 2;
    queue_model #(1, `AT_ONCE) queue (.clock, .clear, .push, .pop, .not_empty, .tail(tail_qp[0]), .head(head_qp[0]));
endmodule

module rnic_cc_cache_store_memory_reader_fills (
    input clock, clear, push, pop, tail_stored, input [23:0] tail_qp,
    output not_empty, head_stored, output [23:0] head_qp
);
    assign head_qp[23:1] = 2;
    `CLAIM(fills_either_qp, clear || !push || tail_qp[23:1] == 2)
    queue_model #(2, `AT_ONCE) queue (
        .clock, .clear, .push, .pop, .not_empty, .tail({tail_qp[0], tail_stored}), .head({head_qp[0], head_stored})
    );
endmodule

module rnic_cc_cache_store_memory_reader_headers (
    input clock, clear, push, pop, tail_error, input [63:0] tail_word,
    output not_empty, head_error, output [63:0] head_word
);
    queue_model #(2, `AT_ONCE) queue (
        .clock, .clear, .push, .pop, .not_empty, .tail({tail_word[0], tail_error}), .head({head_word[0], head_error})
    );
endmodule

module rnic_cc_cache_store_memory_reader_bodies (input clock, clear, push, pop, input [63:0] tail, output [63:0] head);
    queue_model #(1, `BODY * `AT_ONCE) queue (.clock, .clear, .push, .pop, .tail(tail[0]), .head(head[0]));
endmodule

module rnic_cc_cache_store_memory_port_addresses (
    input clock, clear, push, pop, input [29:0] tail_burst_offset, input [5:0] tail_burst_words_less_one,
    input [1:0] tail_id,
    output not_empty, output [29:0] head_burst_offset, output [5:0] head_burst_words_less_one, output [1:0] head_id
);
    // Only whether the address is the watched line's.
    wire ours;
    assign head_burst_offset = ours ? `LINE : 0;
    queue_model #(1, 2 * `AT_ONCE) queue (
        .clock, .clear, .push, .pop, .not_empty, .tail(tail_burst_offset[11:0] == `LINE), .head(ours)
    );
endmodule

module rnic_cc_cache_store_memory_port_words (
    input clock, clear, push, pop, tail_last, input [63:0] tail_data,
    output not_empty, head_last, output [63:0] head_data
);
    queue_model #(2, (`BODY + 2) * `AT_ONCE) queue (
        .clock, .clear, .push, .pop, .not_empty, .tail({tail_data[0], tail_last}), .head({head_data[0], head_last})
    );
endmodule

module rnic_cc_cache_store_memory_bitmap_words (
    input clock, access_valid, input [23:0] access_qp, input [63:0] changed, output [63:0] current
);
    assign {current[63:6], current[3:0]} = 0;
    row_model #(2) rows (
        .clock, .valid(access_valid), .row(access_qp[0]), .changed(changed[5:4]), .current(current[5:4])
    );
endmodule

module rnic_cc_cache_store_memory_writer_pending (
    input clock, clear, push, pop, tail_due_valid, input [23:0] tail_qp, input [31:0] tail_due_ns,
    output not_empty, head_due_valid, output [23:0] head_qp, output [31:0] head_due_ns, output [4:0] level
);
    assign {head_qp[23:1], level} = {23'd2, 5'd0};
    `CLAIM(lands_either_qp, clear || !push || tail_qp[23:1] == 2)
    small_queue_model #(1, `AT_ONCE) queue (.clock, .clear, .push, .pop, .not_empty, .tail(tail_qp[0]), .head(head_qp[0]));
endmodule

module rnic_cc_cache_store_memory_writer_results (input clock, clear, push, pop, tail, output not_empty, head);
    small_queue_model #(1, `AT_ONCE) queue (.clock, .clear, .push, .pop, .not_empty, .tail, .head);
endmodule
