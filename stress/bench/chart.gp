# Usage: gnuplot -c chart.gp DATA CHART
# Each line of DATA: the work, gsvheap's share of the best peer's figure, their two labels, and the
# floor's share. The chart has a background of its own, so it reads on light and dark pages alike.
set encoding utf8
set datafile separator tab
stats ARG1 using 2 nooutput
rows = STATS_records
ink = "#1f2328"

set terminal svg size 900, 90 + 40 * rows font "sans-serif,13" noenhanced background "#ffffff"
set output ARG2
set border 0
set lmargin at screen 0.39
set bmargin 3.5
set xrange [0:1.55 * (STATS_max > 1 ? STATS_max : 1)]
set yrange [rows - 0.5:-0.5]
set xtics ("0" 0, "half" 0.5, "the same" 1) scale 0 nomirror textcolor rgb ink
set ytics scale 0 nomirror textcolor rgb ink
set grid xtics linecolor rgb "#d0d7de" dashtype solid
set xlabel "Cost beside the best peer on each row (shorter is better)" textcolor rgb ink
set key at screen 0.38, screen 0.995 top left vertical maxrows 1 width -5 Left reverse samplen 1.5 textcolor rgb ink
set tmargin 2.2
set style fill solid noborder

plot ARG1 using 2:0:(0):2:($0 - 0.38):0:ytic(1) with boxxyerror linecolor rgb "#0969da" title "gsvheap", \
     "" using (1):0:(0):(1):0:($0 + 0.38) with boxxyerror linecolor rgb "#afb8c1" title "best peer", \
     "" using 5:($0 - 0.42):(0):(0.84) with vectors nohead linewidth 2 linecolor rgb "#bc4c00" title "bare pointer bump", \
     "" using ($5 > $2 ? $5 : $2):($0 - 0.2):3 with labels left offset 0.5, 0 font ",12" textcolor rgb "#0969da" notitle, \
     "" using (1):($0 + 0.2):4 with labels left offset 0.5, 0 font ",12" textcolor rgb "#57606a" notitle
