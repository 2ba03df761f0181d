load common

# refused SHEET MESSAGE
refused() {
    printf '%b\n' "$1" >quote.csv
    run -2 flopmark choose T4 --prices quote.csv
    contains "$output" "quote.csv:$2"
    contains "$output" "fix: "
}

@test "cards that fit are ranked, and launch prices are named as such" {
    run -0 flopmark choose --memory 20GB --precision fp32 --budget 2000 --json
    holds '[.cards[].name | ltrimstr("GeForce RTX ")] == ["5090", "4090", "3090 Ti", "3090"]'
    holds 'all(.cards[]; .price_source == "launch") and (.unpriced | index("H100 SXM")) != null'
    run -0 flopmark choose --memory 11GB --precision fp32 --budget 1200
    contains "$output" "999 at launch"
}

@test "the user's prices come first, however the file was saved" {
    printf 'name,price\nNVIDIA RTX 3090,"1,050.50"\nv100,400\n' >1.csv
    printf '\xef\xbb\xbfOur prices;;\r\n\r\nShop;PRICE (EUR);Model\r\na;1.050,50 €;rtx 3090\r\n;;\r\nb;400;V100\r\n' >2.csv
    printf '3090\t1050.5\nV100 SXM2\t400' >3.csv
    for file in 1.csv 2.csv 3.csv; do
        run -0 flopmark choose --memory 16GB --precision fp32 --budget 1200 --prices "$file" --json
        holds '[.cards[] | select(.price_source == "given") | [.name, .price]] ==
            [["GeForce RTX 3090", 1050.5], ["V100 SXM2", 400]]'
    done
}

@test "a quote's unit price is taken, and not its total" {
    for heading in 'Unit price' 'Unit cost' 'Price each'; do
        printf 'Model,Count,Total price,%s\nT4,4,2000,500\n' "$heading" >quote.csv
        run -0 flopmark choose T4 --prices quote.csv --json
        holds '.cards[0].price == 500'
    done
}

@test "a faulty price is refused with its line, and an unknown card is warned of" {
    for row in 'T4,1,200' 'T4,1.200' 'T4,cheap' 'RTX 3090,800' ',5'; do
        printf 'name,price\nRTX 3090,700\n%s\n' "$row" >prices.csv
        run -2 flopmark choose --prices prices.csv
        contains "$output" "prices.csv:3: "
    done
    printf 'name,price\nRTX 3099,700\n' >prices.csv
    run -0 flopmark choose --prices prices.csv
    contains "$output" "did you mean 'GeForce RTX 3090'"
    head -c 1100000 /dev/zero | tr '\0' '\n' >prices.csv
    run -2 flopmark choose --prices prices.csv
    contains "$output" "limit of 1024 KB"
}

@test "the ranking can go by price or power, and a card without the precision never fits" {
    run -0 flopmark choose --by price --json
    holds '[.cards[].flops_per_price] | length > 5 and . == (sort | reverse)'
    run -0 flopmark choose --precision fp8 --by power --power 400W --memory 20GB --json
    holds '[.cards[].name] == ["H100 PCIe", "RTX PRO 6000 Max-Q", "L40S"]'
}

@test "no fit is said plainly, and a size without its unit is refused" {
    run -0 flopmark choose --memory 1TB
    contains "$output" "No known card fits"
    run -2 flopmark choose --memory 11
    contains "$output" "11GB"
}

@test "rates per watt and per price have their units" {
    run -0 flopmark choose --memory 11GB --precision fp32 --budget 1200
    [[ ${lines[0]} =~ GFLOPS/W.*GFLOPS/price && ${lines[1]} =~ 156.*999.*56\.3 ]]
}

@test "AMD's cards are ranked below FP32 too" {
    run -0 flopmark choose --memory 160GB --precision bf16 --json
    holds '.cards | map([.name, (.flops / 1e12 | round)]) == [["GB200", 2500], ["B200", 2250], ["Instinct MI300X", 1307]]'
}

@test "a price of n/a is no price, and a name's control characters never reach the terminal" {
    printf 'name,price\nT4,n/a\nRTX 4090,100\nOdd\e[2Jcard,5\n' >prices.csv
    run -0 --separate-stderr flopmark choose --prices prices.csv --json
    holds '[.cards[] | select(.price_source == "given") | .price] == [100]'
    run -0 flopmark choose --prices prices.csv
    contains "$output" "Odd [2Jcard"
    printf 'name,price\nT4,1\e[2J\n' >prices.csv
    run -2 flopmark choose --prices prices.csv
    [[ $output != *$'\e'* ]]
}

@test "CPUs are ranked on request" {
    run -0 flopmark choose --kind cpu --power 400W --json
    holds '.cards | length > 5 and all(.kind == "cpu" and .watts <= 400) and any(.name == "EPYC 9654")'
    run -0 flopmark choose --json
    holds 'all(.cards[]; .kind != "cpu")'
    run -0 flopmark choose --kind any --json
    holds 'any(.cards[]; .kind == "cpu") and any(.cards[]; .kind == "gpu")'
    run -2 flopmark choose --kind fpga
}

@test "a shortlist may hold cards, CPUs and machine files, and each that is left out has its reason" {
    printf '[gpu]\nmodel = T4\ncount = 4\n' >node.ini
    printf 'name,price\nT4,500\nEPYC 9654,4000\n' >prices.csv
    run -0 flopmark choose T4 node.ini "EPYC 9654" --prices prices.csv --json
    holds '.cards | map([.name, .price]) == [["EPYC 9654", 4000], ["node", 2000], ["T4", 500]]'
    run -0 flopmark choose T4 node.ini "EPYC 9654" H100 "RTX 4090" --memory 20GB --budget 1900 --prices prices.csv --json
    holds '[.cards[].name] == ["GeForce RTX 4090"] and .unpriced == ["H100 SXM"] and
        [.excluded[].reason] == ["it has only 16.0 GiB of memory", "it costs 2000", "its memory size is unknown"]'
    run -0 flopmark choose H100 H200 --by price
    contains "${lines[0]}" "Nothing on the shortlist has a price"
    run -0 flopmark choose T4 --precision fp8
    contains "$output" "T4 is left out: it has no known fp8 peak."
    run -2 flopmark choose T4 "RTX 3099"
    contains "$output" "did you mean"
}

@test "a card that is named twice is listed once, but two files of one name are both ranked" {
    for options in '' '--by price' '--precision fp8 --memory 20GB'; do
        # shellcheck disable=SC2086 # several words
        [ "$(flopmark choose T4 H100 GB200 t4 "H100 SXM" GB200 $options)" = "$(flopmark choose T4 H100 GB200 $options)" ]
    done
    mkdir other
    printf '[gpu]\nmodel = T4\ncount = 4\n' >node.ini
    printf '[gpu]\nmodel = T4\ncount = 2\n' >other/node.ini
    run -0 flopmark choose node.ini other/node.ini ./node.ini --json
    holds '[.cards[].name] == ["node", "node"]'
}

@test "names without their quotes, and a run in a shortlist, get a hint" {
    run -2 flopmark choose RTX 4090
    contains "$output" "put quotes around each whole name"
    run -2 flopmark choose H100,H200
    contains "$output" "spaces between them"
    run -2 flopmark choose old,new.ini
    [[ $output != *quotes* ]]
    run -2 flopmark choose "$DATA/run-format-1.json"
    contains "$output" "give a run to 'flopmark compare'"
}

@test "a block-scaled FP8 peak is marked, unless the file has a rate of its own" {
    printf '[gpu]\nmodel = RTX 5090\ntensor_ops_per_cycle_fp8 = 1024\n' >plain.ini
    run -0 flopmark choose "RTX 5090" plain.ini "RTX 4090" --precision fp8 --json
    holds '[.cards[].block_scaled] == [true, false, false]'
    run -0 flopmark choose "RTX 5090" --precision fp8
    contains "$output" "block-scaled 838 TFLOP/s"
    run -0 flopmark peak "RTX 5090" --precision fp8
    contains "$output" "MXFP8"
    run -0 flopmark peak "RTX 5090" --precision fp16 --json
    holds '.block_scaled == false'
}

@test "the ranking is printed as CSV or Markdown, and a name stays text" {
    printf '[machine]\nname = =1+1|*x*\n[gpu]\nmodel = H100\n' >odd.ini
    run -0 --separate-stderr flopmark choose odd.ini T4 --memory 20GB --format csv
    [[ ${#lines[@]} == 2 && ${lines[0]} == rank,name,kind,flops,* && ${lines[1]} == "1,\"'=1+1|*x*\",gpu,66908160000000,"* ]]
    # shellcheck disable=SC2154 # bats sets it
    contains "$stderr" "T4 is left out"
    run -0 flopmark choose odd.ini --format markdown
    contains "$output" '| 1 | =1+1\|\*x\* | 66.9 TFLOP/s |'
    run -2 flopmark choose --format csv --json
}

@test "a machine's own price stands, unless the price file names that machine" {
    printf '[machine]\nprice = 320000\n[gpu]\nmodel = H100\ncount = 8\n' >a.ini
    printf '[machine]\nprice = 300000\n[gpu]\nmodel = H200\ncount = 8\n' >b.ini
    printf 'name,price\nH100,25000\nH200,31000\n' >prices.csv
    run -0 flopmark choose a.ini b.ini --by price --prices prices.csv --json
    holds '.cards | map([.name, .price]) == [["b", 300000], ["a", 320000]]'
    echo a,280000 >>prices.csv
    run -0 flopmark compare a.ini b.ini --prices prices.csv --json
    holds '.rows | map(.price) == [280000, 300000]'
}

@test "an exact heading wins, and a sheet with one likely column of prices is read" {
    for sheet in 'Model,Price per hour,Price\nT4,2,500' 'Model,Price date,Price\nT4,2026,500' \
        'Name,GPU memory,Price\nT4,16,500' 'Name,GPUs,Price\nT4,1,500' 'GPU memory,GPU name,Price\n16,T4,500' \
        'Model,List price,Price (EUR)\nT4,600,500' 'Model,Price source,Street price\nT4,shop,500' \
        'Model,Our price,Shipping cost\nT4,500,20' 'Model,Qty,Total price,Price per GPU\nT4,4,2000,500' \
        'Model,Price per hour\nT4,500' 'Machine,Total price\nT4,500' 'Model,Qty,Total price\nT4,1,500' \
        'Model,Price USD,Price EUR\nT4,500,450' 'Graphics card,GPU memory,Price\nT4,16,500' \
        'name,price,TDP (W)\nT4,500,250' 'name,price,note\nT4,500.00,250' 'name,price,note\nT4,500,250 W' \
        'name;price;note\nT4;500;250' 'name,price\nT4,€500\nH100,9000 eur\nH200,9500'; do
        printf '%b\n' "$sheet" >quote.csv
        run -0 flopmark choose T4 --prices quote.csv --json
        holds '.cards[0].price == 500'
    done
}

@test "a price sheet that can be read in two ways is refused" {
    refused 'name,price,note\nH100,25,000' "2: '25,000' may be one price or two cells"
    refused 'name,price,shop,note\nH100,€27,500.50,ours' "2: '€27,500.50' may be one price"
    refused 'name,price,watts\nH100,25,000' "2: '25,000' may be one price"
    refused 'Model,Qty,Total price\nT4,4,2000' "2: '2000' is a total, for a quantity of 4"
    refused 'Model,GPUs,Total price\nours,8,9000\nT4,4,2000' "3: '2000' is a total"
    refused 'name,price\nT4,£500\nH200,9000\nH100,¥4000000' "4: the prices are in both £ and ¥"
    refused 'name,price\nT4,500 EUR\nH100,£9000' "3: the prices are in both EUR and £"
    refused 'name,price,currency\nT4,500,SEK\nH100,9000,nok' "3: the prices are in both SEK and NOK"
}

@test "of two likely columns of prices, the first is taken with a warning" {
    for headings in 'List price,Our price' 'Price,Price' 'Price per hour,Total cost'; do
        printf 'Quote\nModel,%s\nT4,600,50\n' "$headings" >quote.csv
        run -0 --separate-stderr flopmark choose T4 --prices quote.csv --json
        holds '.cards[0].price == 600'
        contains "${stderr:?}" "quote.csv:2: both '${headings/,/\' and \'}' may be the price"
    done
    jq '.label = "NVIDIA"' "$DATA/run-format-1.json" >run.json
    run -0 flopmark compare run.json T4 --prices quote.csv
    contains "$output" "may be the price"
}

@test "a server whose CPUs state no memory has that of its cards, and says so" {
    printf '[cpu]\nmodel = EPYC 9755\ncount = 2\n[gpu]\nmodel = H100\ncount = 8\n' >server.ini
    printf '[cpu]\nmodel = EPYC 9755\nmemory = 100 GiB\n[gpu]\nmodel = H100\n' >stated.ini
    run -0 flopmark choose server.ini stated.ini --memory 80GB --json
    holds '.cards | map(.memory_bytes / 1073741824) == [640, 180]'
    run -0 flopmark peak server.ini --json
    holds '.memory_bytes == null and .stated_memory_bytes == 640 * 1073741824'
    run -0 flopmark compare server.ini stated.ini --json
    holds '.rows[0].figures.memory.rated == 640 * 1073741824 and
        (.notes | map(select(contains("memory size")) | split(":")[0])) == ["server"]'
}
