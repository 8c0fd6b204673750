package main

import (
	"context"
	"fmt"
	"time"

	"github.com/prometheus/procfs"

	"github.com/hawser-cd/hawser/test/harness"
)

// counters are totals since the manager started, but for memory.
type counters struct {
	// writes are all of the manager's; the next three are parts of that, as the API server counts them.
	writes, dryRuns, applies, statuses float64
	renders                            float64
	fetches                            int
	usage                              *usage
}

func (b *bench) counters(ctx context.Context) (counters, error) {
	used := usageOf(b.manager.PID())
	own, err := b.manager.Metrics(ctx)
	if err != nil {
		return counters{}, err
	}
	text, err := b.api.CoreV1().RESTClient().Get().AbsPath("/metrics").DoRaw(ctx)
	if err != nil {
		return counters{}, err
	}
	const served = "apiserver_request_total"
	server := harness.Metrics(text)
	return counters{
		writes:   writesIn(own),
		dryRuns:  server.Sum(served, `verb="APPLY"`, `dry_run="All"`),
		applies:  server.Sum(served, `verb="APPLY"`, `dry_run=""`) - server.Sum(served, `verb="APPLY"`, `group="hawser.dev"`),
		statuses: server.Sum(served, `group="hawser.dev"`, `subresource="status"`),
		renders:  own.Sum("hawser_renders_total"),
		fetches:  b.fetches(),
		usage:    used,
	}, nil
}

func (b *bench) managerWrites(ctx context.Context) (float64, error) {
	metrics, err := b.manager.Metrics(ctx)
	return writesIn(metrics), err
}

func writesIn(metrics harness.Metrics) float64 {
	const sent = "rest_client_requests_total"
	return metrics.Sum(sent) - metrics.Sum(sent, `method="GET"`)
}

// usage covers the manager, its render workers and git.
type usage struct {
	cpuSeconds float64
	// memory is the proportional set size, in which pages that the processes share count once.
	memory uint64
}

// usageOf adds up a process and its descendants. It is nil where there is no /proc.
func usageOf(root int) *usage {
	all, err := procfs.AllProcs()
	if err != nil {
		return nil
	}
	stats, children := map[int]procfs.ProcStat{}, map[int][]int{}
	for _, process := range all {
		if stat, err := process.Stat(); err == nil {
			stats[stat.PID] = stat
			children[stat.PPID] = append(children[stat.PPID], stat.PID)
		}
	}
	const ticksPerSecond = 100
	total := &usage{}
	for queue := []int{root}; len(queue) > 0; queue = append(queue[1:], children[queue[0]]...) {
		stat := stats[queue[0]]
		total.cpuSeconds += stat.CPUTime() + float64(stat.CUTime+stat.CSTime)/ticksPerSecond
		if process, err := procfs.NewProc(stat.PID); err == nil {
			rollup, _ := process.ProcSMapsRollup() // zero for a process that has just ended
			total.memory += rollup.Pss
		}
	}
	return total
}

const columns = "%-24s %9v %9v %7v %7v %8v %8v %7v %8v %8v %8v %8v\n"

func printHeader() {
	fmt.Printf(columns, "", "time", "floor", "ratio", "writes", "dry runs", "applies", "status", "renders", "fetches", "CPU", "memory")
}

func printRow(name string, took, floor time.Duration, before, after counters) {
	floorText, ratio, cpu, memory := "-", "-", "-", "-"
	if floor > 0 {
		floorText, ratio = fmt.Sprintf("%.3fs", floor.Seconds()), fmt.Sprintf("%.1f", float64(took)/float64(floor))
	}
	if before.usage != nil && after.usage != nil {
		cpu, memory = fmt.Sprintf("%.2fs", after.usage.cpuSeconds-before.usage.cpuSeconds), fmt.Sprintf("%dMiB", after.usage.memory>>20)
	}
	fmt.Printf(columns, name, fmt.Sprintf("%.3fs", took.Seconds()), floorText, ratio,
		after.writes-before.writes, after.dryRuns-before.dryRuns, after.applies-before.applies, after.statuses-before.statuses,
		after.renders-before.renders, after.fetches-before.fetches, cpu, memory)
}
