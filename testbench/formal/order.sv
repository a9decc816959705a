// The reader looks for a line only when every write-back that began before its miss has ended.
module order (input clock, miss_valid, evicts, landed);
    `SWEEP
    rnic_cc_cache_store_memory_reader dut (.clock, .clear(sweeping), .miss_valid, .evicts, .landed);
    `PROBE(evictions, 8, dut.evictions)
    `PROBE(landings, 8, dut.landings)
    `PROBE(queued, 1, dut.u_misses.queue.held)
    `PROBE(queued_at, 8, dut.u_misses.queue.entries)
    `PROBE(current_at, 8, dut.current_evictions)
    `PROBE(step, 3, dut.step)
    `PROBE(in_order, 1, dut.in_order)
    localparam IDLE = 0, COMPARE = 1, ORDER = 2;

    // Of the `unlanded` write-backs, `owed` began before the miss.
    reg [5:0] unlanded = 0, owed = 0;
    always @(posedge clock) begin
        unlanded <= unlanded + evicts - landed;
        owed <= miss_valid ? unlanded - landed : owed - (landed && owed);
    end
    `GIVEN(!sweeping || !(miss_valid || evicts))
    `GIVEN(!(landed && !unlanded) && !(evicts && &unlanded))
    `GIVEN(!miss_valid || (!queued && step == IDLE))

    `CLAIM(starts_clear, !sweeping || !(unlanded || owed || queued))
    `CLAIM(one_at_a_time, !queued || step == IDLE)
    `CLAIM(counts_write_backs, sweeping || evictions - landings == {2'b0, unlanded})
    `CLAIM(counts_while_queued, !owed || !queued || queued_at - landings == {2'b0, owed})
    `CLAIM(counts_while_current, !owed || (step != COMPARE && step != ORDER) || current_at - landings == {2'b0, owed})
    `CLAIM(waits, !(step == ORDER && in_order && owed))
    `COVER(step == ORDER && owed == 2)
endmodule

module rnic_cc_cache_store_memory_reader_misses (
    input clock, clear, push, pop, input [23:0] tail_qp, input [7:0] tail_evictions,
    output not_empty, output [23:0] head_qp, output [7:0] head_evictions
);
    queue_model #(8, 1) queue (.clock, .clear, .push, .pop, .not_empty, .tail(tail_evictions), .head(head_evictions));
endmodule
