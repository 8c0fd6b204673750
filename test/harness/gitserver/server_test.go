package gitserver

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestServesWhatWasCommitted(t *testing.T) {
	server := must(New(t.TempDir()))
	defer server.Stop()
	repo := must(server.Create("team/shop"))
	must(repo.Commit(map[string]string{"gone/a": "a", "a b/é.yaml": "one"}))
	commit := must(repo.Apply(Change{Delete: []string{"gone"}, Links: map[string]string{"link": "a b"}}))
	repo.SetPassword("ann", "secret")

	dir := t.TempDir()
	withPassword := strings.Replace(repo.URL(), "://", "://ann:secret@", 1)
	if _, err := server.run(dir, "", "ls-remote", repo.URL()); err == nil {
		t.Error("listed a private repository with no password")
	}
	server.Stop()
	if _, err := server.run(dir, "", "ls-remote", withPassword); err == nil {
		t.Error("listed a stopped server")
	}
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	must(server.run(dir, "", "clone", withPassword, "."))

	if head := must(server.run(dir, "", "rev-parse", "HEAD")); head != commit {
		t.Errorf("HEAD is %s, want %s", head, commit)
	}
	if content := must(os.ReadFile(filepath.Join(dir, "link", "é.yaml"))); string(content) != "one" {
		t.Errorf("read %q through the link", content)
	}
	if _, err := os.Stat(filepath.Join(dir, "gone")); err == nil {
		t.Error("the deleted folder is there")
	}
	if counts := repo.Counts(); counts != (Counts{Listings: 1, Fetches: 1}) {
		t.Errorf("counted %+v", counts)
	}

	clone := must(repo.Clone())
	must(server.run(clone, "", "commit", "--allow-empty", "--message", "More"))
	must(server.run(clone, "", "push"))
	if parent := must(repo.Git("rev-parse", "main~")); parent != commit {
		t.Errorf("the pushed commit follows %s, want %s", parent, commit)
	}
}
