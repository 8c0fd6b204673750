package render

import (
	"strings"
	"testing"

	"github.com/hawser-cd/hawser/api/v1alpha1"
)

func TestOnlyACommitOrAnExactChartVersionIsFixed(t *testing.T) {
	for location, want := range map[v1alpha1.SourceLocation]bool{
		{Revision: strings.Repeat("ab", 20)}: false,
		{Revision: strings.Repeat("AB", 20)}: false,
		{Revision: "1a2b3c4"}:                true,
		{Revision: "v1.2.3"}:                 true,
		{Chart: "shop", Revision: "v1.2.3"}:  false,
		{Chart: "shop", Revision: "1.2"}:     true,
	} {
		if got := floats(location); got != want {
			t.Errorf("floats(%+v) = %t, want %t", location, got, want)
		}
	}
}

func TestARemoteBaseThatFailsARefreshFailsTheRetryToo(t *testing.T) {
	f := newFixture(t)
	location := v1alpha1.SourceLocation{URL: "https://git.test/other/base", Revision: "main"}
	f.servers.publish(location, overlay)
	recipe := f.recipe(tree{"kustomization.yaml": "resources: ['https://git.test/other/base/prod?ref=main']"}, "{path: .}")
	f.current(recipe)

	delete(f.servers.heads, location)
	if _, err := f.Current(t.Context(), recipe, "1", nil); err == nil {
		t.Fatal("the refresh succeeded although the base is gone")
	}
	f.fails(recipe, "remote base")
}
