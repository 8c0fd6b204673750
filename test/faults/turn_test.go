package faults

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hawser-cd/hawser/test/harness"
)

const (
	// quiet is how long the manager must write nothing to count as at rest.
	quiet = 750 * time.Millisecond
	tick  = 10 * time.Millisecond
)

// turn is one act of some stories, which one fault meets each at its own point.
type turn struct {
	*world
	act   act
	fault *fault
	// cast is all the stories, and points holds the point of those that have one.
	cast   []*story
	points map[*story]*point
	gate   *gate
	// waiting have not begun the act.
	waiting []*story
	// struck are those whose point was reached.
	struck []*story
	// hits holds the stories that a fault has bitten, and nil for a request of none.
	hits sync.Map
	// checks run once all have settled, and undo however the turn ends.
	checks, undo []func()
}

// play runs the act, and returns what is wrong with each story.
func (t *turn) play() map[*story][]string {
	t.gate, t.waiting = newGate(), slices.Clone(t.cast)
	t.employ(t.fault.elected)
	logged := t.manager.Log()
	defer t.end()
	for _, s := range append(t.cast, t.bystander) {
		s.since = len(s.log())
	}
	if t.reachPoints(); len(t.struck) > 0 {
		t.fault.strike(t)
	}
	t.lift()
	t.beginThose(func(*story) bool { return true })
	t.awaitEach(append(t.cast, t.bystander), "it settles", (*story).settled)
	for _, s := range t.cast {
		s.note(entry{by: byTest, verb: verbSettled})
	}
	for _, check := range t.checks {
		check()
	}
	t.awaitRest()
	t.expectNoSideEffect(logged)
	breaches := map[*story][]string{}
	if clean, known := t.clean[t.act]; known {
		for _, s := range t.cast {
			breaches[s] = append(judge(trial{s.run(), clean.run, t.fault.leeway}), s.state().differences(clean.state)...)
		}
	}
	return breaches
}

// reachPoints runs each story up to its write, or to the end of the act if it never makes that.
func (t *turn) reachPoints() {
	if t.fault.instant {
		t.gate.open(lose)
	}
	var trapped []*story
	for _, s := range t.cast {
		if p := t.points[s]; p != nil && p.write != atStart {
			s.trap.set(p.write, t.fault.after, t.gate)
			trapped = append(trapped, s)
		}
	}
	t.beginThose(func(s *story) bool { return slices.Contains(trapped, s) })
	t.awaitEach(trapped, "it reaches its point", func(s *story) bool { return s.trap.hasSprung() || s.settled() })
	for _, s := range t.cast {
		if t.startsUnderFault(s) || s.trap.hasSprung() {
			t.struck = append(t.struck, s)
		} else {
			s.trap.set("", false, nil)
		}
	}
}

func (t *turn) startsUnderFault(s *story) bool {
	return t.points[s] != nil && t.points[s].write == atStart
}

func (t *turn) beginThose(chosen func(*story) bool) {
	t.waiting = slices.DeleteFunc(t.waiting, func(s *story) bool {
		if chosen(s) {
			s.begin(t.act)
		}
		return chosen(s)
	})
}

// proceed lets the stories go on into the fault.
func (t *turn) proceed(v verdict) {
	t.gate.open(v)
	t.beginThose(t.startsUnderFault)
}

// lift ends what the proxies and the servers do wrong.
func (t *turn) lift() {
	t.weather.Store(nil)
	t.watches.thaw()
	for _, s := range t.cast {
		s.spoiler.Store(nil)
	}
}

func (t *turn) end() {
	t.gate.open(lose)
	t.lift()
	for _, undo := range t.undo {
		undo()
	}
	for _, s := range t.cast {
		s.trap.set("", false, nil)
	}
	if t.fault.wears {
		t.manager.Kill()
	}
}

// lifted returns a channel that closes on release, or when the turn ends.
func (t *turn) lifted() (done <-chan struct{}, release func()) {
	channel := make(chan struct{})
	release = sync.OnceFunc(func() { close(channel) })
	t.undo = append(t.undo, release)
	return channel, release
}

// await tends the stories until a condition holds.
func (t *turn) await(what string, holds func() bool) {
	t.t.Helper()
	t.awaitEach([]*story{nil}, what, func(*story) bool { return holds() })
}

func (t *turn) awaitEach(stories []*story, what string, holds func(*story) bool) {
	t.t.Helper()
	for start := time.Now(); ; time.Sleep(tick) {
		stories = slices.DeleteFunc(slices.Clone(stories), holds)
		if len(stories) == 0 {
			return
		}
		if time.Since(start) > *patience {
			t.t.Fatalf("%s, %s: it did not come true that %s\n%s", t.fault.name, t.act, what, t.evidence(stories))
		}
		for _, s := range t.cast {
			s.tend()
		}
	}
}

// pass tends the stories for a time.
func (t *turn) pass(duration time.Duration) {
	start := time.Now()
	t.await("time passes", func() bool { return time.Since(start) > duration })
}

func (t *turn) awaitRest() {
	since, start := t.manager.Proxy.Record(), time.Now()
	t.await("writes stop", func() bool {
		if len(since().Writes()) > 0 {
			since, start = t.manager.Proxy.Record(), time.Now()
		}
		return time.Since(start) > quiet
	})
}

// awaitHits fails the turn unless the fault bites each of some stories.
func (t *turn) awaitHits(stories ...*story) {
	t.t.Helper()
	t.awaitEach(stories, "the fault fires", t.wasHit)
}

func (t *turn) hit(s *story) {
	t.hits.Store(s, true)
	t.hits.Store((*story)(nil), true)
}

func (t *turn) wasHit(s *story) bool {
	_, hit := t.hits.Load(s)
	return hit
}

func (t *turn) expectNoSideEffect(logged string) {
	if written := (trial{run: t.bystander.run()}).needlessWrites(); len(written) > 0 {
		t.t.Errorf("%s, %s: a workload that was in sync got a write: %q", t.fault.name, t.act, written)
	}
	if output := strings.TrimPrefix(t.manager.Log(), logged); harness.PanicPattern.MatchString(output) {
		t.t.Errorf("%s, %s: the manager panicked\n%s", t.fault.name, t.act, output)
	}
}

// evidence shows some stories, or with nil all.
func (t *turn) evidence(stories []*story) string {
	if stories[0] == nil {
		stories = append(t.cast, t.bystander)
	}
	var text strings.Builder
	for _, s := range stories {
		act := s.run().act
		fmt.Fprintf(&text, "--- %s, %v\n%s", s.name, t.points[s], act[max(0, len(act)-60):])
	}
	lines := slices.DeleteFunc(strings.Split(t.manager.Log(), "\n"), func(line string) bool { return strings.Contains(line, `"level":"info"`) })
	return text.String() + "--- the manager's log\n" + strings.Join(lines[max(0, len(lines)-8):], "\n")
}
