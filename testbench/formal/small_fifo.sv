// `SmallFifo`, kept to its capacity, behaves as `small_queue_model`.
module small_fifo (input clock, clear, push, pop, tail);
    wire not_empty, head, expected_not_empty, expected_head;
    wire [15:0] entries, held;
    rnic_cc_cache_store_memory_writer_results dut (.*);
    small_queue_model #(1, 16) model (.*, .not_empty(expected_not_empty), .head(expected_head));
    `GIVEN(!push || !held[15])

    `CLAIM(is_its_model, not_empty == expected_not_empty && (!not_empty || head == expected_head))
    `COVER(held[15] && head && pop)

    // The rest makes the claim inductive.
    `PROBE(write_at, 4, dut.write_at)
    `PROBE(read_at, 4, dut.read_at)
    `PROBE(count, 5, dut.count)
    // The script connects this to the RAM.
    (* keep *) wire [15:0] words;
    wire [3:0] free = read_at + count;
    wire [15:0] in_order = {words, words} >> read_at;
    `CLAIM(pointers, count <= 16 && write_at == free && held == 16'((17'd1 << count) - 1))
    `CLAIM(holds_its_entries, (in_order & held) == (entries & held))
endmodule
