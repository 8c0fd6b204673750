package plan

import "github.com/hawser-cd/hawser/api/v1alpha1"

// DeployedRecipe returns the recipe from which a Sync may repair its objects while its Render fails, or nil.
// That is the one last deployed in full, unless a later sync has begun to replace it or the spec now names
// another project or destination.
func DeployedRecipe(sync *v1alpha1.Sync, render *v1alpha1.RenderStatus) *v1alpha1.Recipe {
	deployed, last := sync.Status.DeployedDigest, sync.Status.LastAttempt
	if last == nil || last.ManifestDigest != deployed || last.Unfinished || last.Failure != "" {
		return nil
	}
	var recipe *v1alpha1.Recipe
	switch history, operation := sync.Status.History, sync.Status.Operation; {
	case render.ManifestDigest == deployed:
		// Its commit is the newest that has these manifests, and so the most likely to be on disk.
		recipe = render.Recipe
	case len(history) > 0 && history[len(history)-1].ManifestDigest == deployed:
		recipe = &history[len(history)-1].Recipe
	case operation != nil && operation.ManifestDigest == deployed:
		recipe = operation.Recipe
	}
	if recipe == nil || recipe.Destination != sync.Spec.Destination || recipe.Project != v1alpha1.ProjectOrDefault(sync.Spec.Project) {
		return nil
	}
	return recipe
}
