package render

import (
	"slices"
	"strings"
	"testing"
)

// Only its own flag may lift Kustomize's load restriction, and the spacing of flags means nothing.
func FuzzBuildOptions(f *testing.F) {
	f.Add("--enable-helm --load-restrictor=LoadRestrictionsNone")
	f.Add("--load_restrictor none --enable-exec --enable-managedby-label=false")
	f.Fuzz(func(t *testing.T, text string) {
		options, unsupported := parseBuildOptions(text)
		if options.Unrestricted && (!strings.Contains(text, "restrictor") || !strings.Contains(text, "None") && !strings.Contains(text, "none")) {
			t.Error("the restriction is lifted")
		}
		spaced, again := parseBuildOptions("\t" + strings.ReplaceAll(text, " ", " \r\n ") + " --unknown")
		if spaced != options || !slices.Equal(again, append(unsupported, "--unknown in the setting "+buildOptionsSetting)) {
			t.Errorf("got %+v and %q, then %+v and %q", options, unsupported, spaced, again)
		}
	})
}
