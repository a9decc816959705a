// `Fifo`, kept to its capacity, overwrites nothing and behaves as `queue_model`.
// One entry, picked freely, is followed from its push to its pop.
module fifo (input clock, clears, push, pop, pick, input [`WIDTH-1:0] tail);
    localparam CAPACITY = 1 << `ADDRESS_BITS;

    reg started = 0;
    wire clear = clears || !started;
    wire not_empty;
    wire [`WIDTH-1:0] head;
    `FIFO dut (.*);
    `PROBE(write_at, 16, dut.write_at)

    reg [`ADDRESS_BITS:0] count = 0, ahead = 0;
    reg [1:0] unripe = 0;
    reg following = 0, was_full = 0;
    reg [`WIDTH-1:0] value;
    reg [`ADDRESS_BITS-1:0] slot;
    wire pops = pop && not_empty;

    always @(posedge clock) begin
        started <= 1;
        count <= count + push - pops;
        unripe <= {unripe[0], push};
        if (count == CAPACITY) was_full <= 1;
        if (following) begin
            if (pops && ahead == 0) following <= 0;
            else ahead <= ahead - pops;
        end else if (push && pick) begin
            following <= 1;
            ahead <= count - pops;
            value <= tail;
            slot <= write_at;
        end
        if (clear) {count, unripe, following, was_full} <= 0;
    end

    `GIVEN(!push || count < CAPACITY)

    `CLAIM(shows_in_three_clocks, not_empty == (count > unripe[0] + {1'b0, unripe[1]}))
    `CLAIM(keeps_order_and_data, !(following && ahead == 0 && not_empty) || head == value)
    `COVER(was_full && following && ahead == 0 && pops && value != 0)

    // The rest makes the claims inductive.
    `PROBE(read_at, 16, dut.read_at)
    `PROBE(read_after, 16, dut.read_after)
    `PROBE(stored, 1, dut.stored)
    `PROBE(fetched, 1, dut.fetched)
    `PROBE(ram_word, `WIDTH, dut.ram_word)
    // The script connects this to the RAM.
    (* keep *) wire [CAPACITY*`WIDTH-1:0] words;
    wire [1:0] out_of_ram = not_empty + {1'b0, fetched};
    wire [`ADDRESS_BITS:0] in_ram = count - out_of_ram;
    wire [`ADDRESS_BITS-1:0] first = read_at, second = first + 1, free = first + in_ram;
    wire [`ADDRESS_BITS-1:0] place = first + ahead - out_of_ram;
    `CLAIM(counts, count <= CAPACITY && out_of_ram <= count && stored == (in_ram != 0))
    `CLAIM(starts_empty, started || (count == 0 && unripe == 0 && !following))
    `CLAIM(ripens, unripe[0] <= in_ram && unripe[0] + {1'b0, unripe[1]} <= count)
    `CLAIM(prefetches, fetched == (count > not_empty + {1'b0, unripe[0]}))
    `CLAIM(pointers, !started || (read_at == first && read_after == second && write_at == free))
    `CLAIM(is_queued, !following || ahead < count)
    wire is_in_ram = following && ahead >= out_of_ram;
    `CLAIM(has_its_place, !is_in_ram || slot == place)
    for (genvar i = 0; i < CAPACITY; i++) begin : word
        `LEMMA(!(is_in_ram && slot == i) || words[i*`WIDTH +: `WIDTH] == value)
    end
    `CLAIM(is_fetched, !(following && ahead == not_empty && fetched) || ram_word == value)
endmodule
