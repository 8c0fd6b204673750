package source

import (
	"testing"

	"github.com/hawser-cd/hawser/api/v1alpha1"
	"github.com/hawser-cd/hawser/test/harness/gitserver"
)

func TestAStrayRefDoesNotReplaceWhatARevisionNames(t *testing.T) {
	f := newFixture(t)
	repo, wanted := f.repo("shop", files{"n": "wanted"})
	stray := must(repo.Apply(gitserver.Change{Branch: "stray", Files: files{"n": "stray"}}))
	for _, name := range []string{"heads/release/prod", "heads/1.2", "heads/2027-prod", "tags/release/v1", "pull/1/head"} {
		must(repo.Git("update-ref", "refs/"+name, wanted))
	}
	for _, name := range []string{
		"release/prod", "tags/release/prod", "release/v1", "tags/1.2", "tags/2027-prod", "tags/HEAD", "heads/HEAD",
		"heads/" + wanted, "heads/" + wanted[:30], "heads/refs/heads/gone", "heads/deadbeef",
	} {
		must(repo.Git("update-ref", "refs/"+name, stray))
	}
	for _, revision := range []string{"release/prod", "release/v1", "1.2", "2027-prod", "pull/1/head", "HEAD", wanted, wanted[:30]} {
		equal(t, "the commit of "+revision, f.resolve(at(repo.URL(), revision)).Revision, wanted)
	}
	equal(t, "a branch whose name no commit has", f.resolve(at(repo.URL(), "deadbeef")).Revision, stray)
	f.refuses(at(repo.URL(), "refs/heads/gone"), v1alpha1.ReasonRevisionNotFound, "refs/heads/gone")
}
