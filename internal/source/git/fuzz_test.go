package git

import (
	"io/fs"
	"path"
	"strings"
	"testing"
)

// The ids go into git's arguments and into paths, and a push must wake whoever follows its ref.
func FuzzRefs(f *testing.F) {
	f.Add(sample, "^1", "")
	f.Add(sample, "v1.20.0", "api/")
	f.Add(sample, "tags/main", "")
	f.Fuzz(func(t *testing.T, output, revision, prefix string) {
		refs, _ := parseRefs(strings.NewReader(output))
		for _, ref := range refs {
			if !IsID(ref.ID) || !IsID(ref.Commit) {
				t.Fatalf("got %+v", ref)
			}
		}
		ref, found, _ := refs.Find(revision, prefix)
		if found && (!IsID(ref.Commit) || revision != "" && revision != head && !IsID(revision) && !MayFollow(revision, prefix, ref.Name, "")) {
			t.Errorf("found %+v", ref)
		}
	})
}

func FuzzTree(f *testing.F) {
	id := strings.Repeat("a", 40)
	f.Add("100644 blob " + id + "      12\ta/b c.yaml\x00160000 commit " + id + "       -\tlib\x00120000 blob " + id + " 1\t../a\x00")
	f.Fuzz(func(t *testing.T, output string) {
		_ = records(func(record string) error {
			entry, err := parseEntry(record)
			if err == nil && (!IsID(entry.ID) || entry.Path == "." || !fs.ValidPath(strings.ToValidUTF8(entry.Path, "x"))) {
				t.Errorf("got %+v", entry)
			}
			return nil
		})(strings.NewReader(output))
	})
}

func FuzzTheLastSubmoduleOfAPathWins(f *testing.F) {
	f.Add("submodule.a.path\nlib\x00submodule.a.url\nother\x00submodule.b.path\n./lib/\x00submodule.b.update\nnone", "a.url", "lib")
	f.Fuzz(func(t *testing.T, earlier, name, folder string) {
		section := "submodule." + name
		if strings.Contains(earlier, section+".update") || strings.Contains(name, "\n") {
			return
		}
		listed := append(strings.Split(earlier, "\x00"), section+".path\n"+folder, section+".url\nlast")
		if got := submoduleURLs(listed)[path.Clean(folder)]; got != "last" {
			t.Errorf("got %q", got)
		}
	})
}
