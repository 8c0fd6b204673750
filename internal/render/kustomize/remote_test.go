package kustomize

import (
	"fmt"
	"testing"
)

func TestParseRemote(t *testing.T) {
	for entry, want := range map[string]string{
		"../base":     "local",
		"github.yaml": "local",
		"github.com/team/shop/config/default?ref=v1":            "https://github.com/team/shop v1 config/default",
		"git::https://git.test/team/shop.git":                   "https://git.test/team/shop.git  .",
		"https://git.test/team/shop.github.io/a?version=v2":     "https://git.test/team/shop.github.io v2 a",
		"https://git.test/group/sub/shop//a/b/?timeout=9&ref=x": "https://git.test/group/sub/shop x a/b",
		"https://git.test/org/project/_git/shop/a":              "https://git.test/org/project/_git/shop  a",
		"git@git.test:team/shop.git/a?ref=release/1":            "git@git.test:team/shop.git release/1 a",
		"git@git.test/team/shop":                                "git@git.test:team/shop  .",
		"ssh://git@git.test:2222/team/shop//a":                  "ssh://git@git.test:2222/team/shop  a",
		"https://git.test/team/shop/releases/v1/install.yaml":   "file",
		"https://files.test/install":                            "file",
		"https://git.test/team/shop//../a":                      "error",
		"file:///srv/shop":                                      "error",
	} {
		got := "local"
		switch parsed, err := parseRemote(entry); {
		case err != nil:
			got = "error"
		case parsed != nil && parsed.file:
			got = "file"
		case parsed != nil:
			got = fmt.Sprintf("%s %s %s", parsed.location.URL, parsed.location.Revision, parsed.path)
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", entry, got, want)
		}
	}
}
