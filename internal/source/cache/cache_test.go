package cache

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestAQuestionOnItsWayDoesNotAnswerALaterOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var latest Latest[int64]
		var asked atomic.Int64
		get := func(ctx context.Context, since time.Time, version string) Answer[int64] {
			return latest.Get(ctx, Question[int64]{Since: since, Version: version, Ask: func(*Answer[int64]) (int64, error) {
				defer time.Sleep(time.Minute)
				return asked.Add(1), nil
			}})
		}
		start := time.Now()
		impatient, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if err := get(impatient, start, "").Err; !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("giving up: got %v", err)
		}

		answers := make(chan int64)
		for range 5 {
			go func() { answers <- get(t.Context(), time.Now(), "").Value }()
		}
		if got := get(t.Context(), start, "").Value; got != 1 {
			t.Errorf("an earlier question got answer %d", got)
		}
		for range 5 {
			if got := <-answers; got != 2 {
				t.Errorf("a later question got answer %d", got)
			}
		}
		if got := get(t.Context(), start, "new password").Value; got != 3 {
			t.Errorf("another version got answer %d", got)
		}
	})
}

func TestMemoDropsWhatWasUsedLeastRecently(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		memo := NewMemo(10, func(weight int) int { return weight })
		expect := func(want int) {
			t.Helper()
			got := 0
			memo.Each(func(weight int) { got += weight })
			if got != want {
				t.Errorf("the values add up to %d, want %d", got, want)
			}
		}
		memo.Put("a", 4)
		memo.Put("b", 5)
		memo.Get("a")
		time.Sleep(time.Second)
		memo.Put("c", 2)
		expect(6)
		memo.Expire(time.Now())
		expect(2)
		memo.Put("huge", 99)
		expect(99)
	})
}

func TestDiskCountsWhatAnEarlierProcessLeftAndSparesWriters(t *testing.T) {
	root := t.TempDir()
	fill := func(disk *Disk, name string) error {
		return errors.Join(os.MkdirAll(disk.Path(name), 0o700), os.WriteFile(filepath.Join(disk.Path(name), "file"), make([]byte, 100), 0o600))
	}
	earlier, err := OpenDisk(root)
	if err != nil {
		t.Fatal(err)
	}
	scratch, err := earlier.Scratch()
	if err := errors.Join(err, fill(earlier, "old"), fill(earlier, "busy"), os.WriteFile(filepath.Join(scratch, "half"), []byte("x"), 0o600)); err != nil {
		t.Fatal(err)
	}

	disk, err := OpenDisk(root)
	if err != nil {
		t.Fatal(err)
	}
	if err := disk.Write(t.Context(), "busy", func() error { return disk.Evict(1, time.Now().Add(time.Hour)) }); err != nil {
		t.Fatal(err)
	}
	if all, busy := SizeOf(root), SizeOf(disk.Path("busy")); all != 100 || busy != 100 {
		t.Errorf("%d bytes are left, %d of them in the slot that was being written", all, busy)
	}
}
