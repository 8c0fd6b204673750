package git

import (
	"math/rand"
	"strings"
	"testing"
	"testing/quick"
)

func listing(names ...string) string {
	lines := "ref: refs/heads/main\tHEAD\n"
	for i, name := range names {
		lines += strings.Repeat(string("0123456789abcdef"[i]), 40) + "\t" + name + "\n"
	}
	return lines
}

var sample = listing("HEAD", "refs/heads/main", "refs/tags/main", "refs/heads/v1.0.0", "refs/tags/v1.0.0", "refs/tags/v1.0.0^{}",
	"refs/tags/v1.10.0", "refs/tags/v1.9.0", "refs/tags/v1.11.0-rc.1", "refs/tags/api/v1.20.0", "refs/heads/deadbeef")

func TestFind(t *testing.T) {
	refs, err := parseRefs(strings.NewReader(sample))
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ revision, prefix, want string }{
		{"", "", "refs/heads/main"},
		{"main", "", "refs/heads/main"},
		{"tags/main", "", "refs/tags/main"},
		{"v1.0.0", "", "refs/tags/v1.0.0"},
		{"refs/heads/v1.0.0", "", "refs/heads/v1.0.0"},
		{"^1", "", "refs/tags/v1.10.0"},
		{">=1.0.0-0", "", "refs/tags/v1.11.0-rc.1"},
		{"*", "api/", "refs/tags/api/v1.20.0"},
		{"v1.20.0", "api/", "refs/tags/api/v1.20.0"},
		{"deadbeef", "", "refs/heads/deadbeef"},
		{"main", "api/", ""},
		{"2.x", "", ""},
	} {
		ref, found, err := refs.Find(c.revision, c.prefix)
		if ref.Name != c.want || found == (err != nil) {
			t.Errorf("%q with prefix %q: got %q, %t, %v", c.revision, c.prefix, ref.Name, found, err)
		}
		if found && !MayFollow(c.revision, c.prefix, ref.Name, "main") {
			t.Errorf("%q would miss a push to %s", c.revision, ref.Name)
		}
	}
	if tag := refs["refs/tags/v1.0.0"]; tag.ID[0] != '4' || tag.Commit[0] != '5' {
		t.Errorf("the annotated tag is %+v", tag)
	}
}

func TestWhatAPushLeavesAlone(t *testing.T) {
	for _, c := range [][4]string{
		{"main", "", "refs/heads/next", ""},
		{"HEAD", "", "refs/heads/next", "refs/heads/main"},
		{"HEAD", "", "refs/tags/v1", ""},
		{"1.x", "", "refs/heads/main", ""},
		{"1.x", "api/", "refs/tags/v1.0.0", ""},
		{strings.Repeat("a", 40), "", "refs/heads/main", ""},
	} {
		if MayFollow(c[0], c[1], c[2], c[3]) {
			t.Errorf("%q follows a push to %s", c[0], c[2])
		}
	}
}

// The ids go into git's arguments and into paths.
func TestADamagedListingGivesOnlyIDs(t *testing.T) {
	property := func(position uint16, insert []byte) bool {
		at := int(position) % len(sample)
		refs, _ := parseRefs(strings.NewReader(sample[:at] + string(insert) + sample[at:]))
		for _, ref := range refs {
			if !IsID(ref.ID) || !IsID(ref.Commit) {
				return false
			}
		}
		return len(refs) > 0
	}
	if err := quick.Check(property, &quick.Config{MaxCount: 1000, Rand: rand.New(rand.NewSource(1))}); err != nil {
		t.Error(err)
	}
}

func TestATreeCannotNameAPathOutsideIt(t *testing.T) {
	for name, safe := range map[string]bool{"a/b c\t.yaml": true, "..a": true, "../a": false, "a/../b": false, "/a": false, ".": false, "": false} {
		entry, err := parseEntry("100644 blob " + strings.Repeat("a", 40) + "      12\t" + name)
		if (err == nil) != safe || safe && (entry.Path != name || entry.Size != 12) {
			t.Errorf("%q: got %+v, %v", name, entry, err)
		}
	}
}
