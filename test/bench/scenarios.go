package main

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/hawser-cd/hawser/api/v1alpha1"
)

var allFiles = slices.Sorted(maps.Keys(templates))

func kustomizeScenario(ctx context.Context, b *bench) error {
	kustomizations := map[string]string{}
	for i := range *apps {
		kustomizations[appName(i)+"/kustomization.yaml"] = "resources: [" + strings.Join(allFiles, ", ") + "]\n"
	}
	if _, err := b.repo.Commit(kustomizations); err != nil {
		return err
	}
	create := func(ctx context.Context) error { return b.createApps(ctx, *apps, b.inGit) }
	for _, r := range []row{
		{name: "all created", manifests: workload(*apps, "v1", allFiles...), commit: true, start: create},
		{name: "one commit changes all", manifests: workload(*apps, "v2", deploymentFile), commit: true, start: b.notify},
		{name: "one commit changes one", manifests: workload(1, "v3", deploymentFile), commit: true, start: b.notify},
		{name: "an edit repaired", manifests: workload(1, "v3", deploymentFile), start: b.edit},
		{name: "at rest", start: rest},
	} {
		if err := b.measure(ctx, r); err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) edit(ctx context.Context) error {
	patch := fmt.Appendf(nil, `{"metadata": {"labels": {%q: "edited"}}, "spec": {"replicas": 9}}`, versionLabel)
	first := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: hawserNamespace, Name: appName(0)}}
	return b.cluster.Client.Patch(ctx, first, client.RawPatch(types.MergePatchType, patch))
}

func rest(ctx context.Context) error { return sleep(ctx, *restFor) }

func sleep(ctx context.Context, duration time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(duration):
		return nil
	}
}

func wavesScenario(ctx context.Context, b *bench) error {
	waves := func(version string) map[string]string {
		manifests := map[string]string{}
		for wave := range 10 {
			name := fmt.Sprintf("wave-%d", wave)
			annotated := fmt.Sprintf("metadata:\n  annotations: {%s: \"%d\"}\n", v1alpha1.SyncWaveAnnotation, wave)
			manifests[appName(0)+"/"+name+".yaml"] = strings.Replace(fill("configmap.yaml", name, version), "metadata:\n", annotated, 1)
		}
		return manifests
	}
	create := func(ctx context.Context) error { return b.createApps(ctx, 1, b.inGit) }
	if err := b.measure(ctx, row{name: "ten waves created", manifests: waves("v1"), commit: true, inTurn: true, start: create}); err != nil {
		return err
	}
	return b.measure(ctx, row{name: "ten waves changed", manifests: waves("v2"), commit: true, inTurn: true, start: b.notify})
}
