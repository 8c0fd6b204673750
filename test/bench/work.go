package main

import (
	"context"
	"fmt"
	"strings"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/hawser-cd/hawser/api/v1alpha1"
	"github.com/hawser-cd/hawser/test/harness"
	"github.com/hawser-cd/hawser/test/harness/gitserver"
)

// Hawser and the floor each have a namespace.
const (
	hawserNamespace = "hawser"
	floorNamespace  = "floor"
	warmUpNamespace = "warm-up"
)

// atOnce is how many requests the floor, and the creation of Applications, keep in flight.
const atOnce = 8

// versionLabel tells the watches which version of an object they see.
const versionLabel = "bench.hawser.dev/version"

// templates are the four objects of an Application, by file.
var templates = map[string]string{
	"configmap.yaml": `apiVersion: v1
kind: ConfigMap
metadata:
  name: NAME
  labels: {bench.hawser.dev/version: VERSION}
data: {greeting: hello}
`,
	"serviceaccount.yaml": `apiVersion: v1
kind: ServiceAccount
metadata:
  name: NAME
  labels: {bench.hawser.dev/version: VERSION}
`,
	"service.yaml": `apiVersion: v1
kind: Service
metadata:
  name: NAME
  labels: {bench.hawser.dev/version: VERSION}
spec:
  selector: {app: NAME}
  ports: [{port: 80, targetPort: 8080}]
`,
	deploymentFile: `apiVersion: apps/v1
kind: Deployment
metadata:
  name: NAME
  labels: {bench.hawser.dev/version: VERSION}
spec:
  replicas: 2
  selector: {matchLabels: {app: NAME}}
  template:
    metadata: {labels: {app: NAME}}
    spec:
      serviceAccountName: NAME
      containers:
        - name: web
          image: example.com/web:VERSION
          ports: [{containerPort: 8080}]
          envFrom: [{configMapRef: {name: NAME}}]
          resources: {requests: {cpu: 100m, memory: 64Mi}}
`,
}

const deploymentFile = "deployment.yaml"

func appName(i int) string { return fmt.Sprintf("app-%d", i) }

func fill(file, name, version string) string {
	return strings.NewReplacer("NAME", name, "VERSION", version).Replace(templates[file])
}

// workload returns the given files of the first count Applications, by path.
func workload(count int, version string, files ...string) map[string]string {
	manifests := map[string]string{}
	for i := range count {
		for _, file := range files {
			manifests[appName(i)+"/"+file] = fill(file, appName(i), version)
		}
	}
	return manifests
}

func decode(manifests map[string]string, namespace string) ([]*unstructured.Unstructured, error) {
	objects := make([]*unstructured.Unstructured, 0, len(manifests))
	for path, manifest := range manifests {
		object := &unstructured.Unstructured{}
		if err := yaml.Unmarshal([]byte(manifest), object); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		object.SetNamespace(namespace)
		objects = append(objects, object)
	}
	return objects, nil
}

// prepare makes the namespaces, and has the API server apply each kind once, so that neither side pays for the first time.
func (b *bench) prepare(ctx context.Context) error {
	for _, name := range []string{hawserNamespace, floorNamespace, warmUpNamespace} {
		if err := b.cluster.Client.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}); err != nil {
			return err
		}
	}
	objects, err := decode(workload(1, "v0", allFiles...), warmUpNamespace)
	if err != nil {
		return err
	}
	return b.apply(ctx, objects, 1)
}

// apply is the floor's whole work.
func (b *bench) apply(ctx context.Context, objects []*unstructured.Unstructured, inFlight int) error {
	return each(len(objects), inFlight, func(i int) error {
		return b.cluster.Client.Apply(ctx, client.ApplyConfigurationFromUnstructured(objects[i]), client.FieldOwner("floor"), client.ForceOwnership)
	})
}

func (b *bench) createApps(ctx context.Context, count int, source func(name string) v1alpha1.ApplicationSource) error {
	return each(count, atOnce, func(i int) error { return b.cluster.Client.Create(ctx, newApp(i, source)) })
}

// newApp returns an automated Application, with prune and self-heal.
func newApp(i int, source func(name string) v1alpha1.ApplicationSource) *v1alpha1.Application {
	app := &v1alpha1.Application{ObjectMeta: metav1.ObjectMeta{Namespace: harness.Namespace, Name: appName(i)}}
	app.Spec.Source = new(source(app.Name))
	app.Spec.Destination = v1alpha1.ApplicationDestination{Server: v1alpha1.InClusterServer, Namespace: hawserNamespace}
	app.Spec.SyncPolicy = &v1alpha1.SyncPolicy{Automated: &v1alpha1.SyncPolicyAutomated{Prune: new(true), SelfHeal: new(true)}}
	return app
}

func (b *bench) inGit(name string) v1alpha1.ApplicationSource {
	return v1alpha1.ApplicationSource{RepoURL: b.repo.URL(), RenderOptions: v1alpha1.RenderOptions{Path: name}}
}

func (b *bench) notify(ctx context.Context) error {
	return b.manager.Notify(ctx, b.repo.URL(), gitserver.DefaultBranch)
}

func each(count, inFlight int, do func(i int) error) error {
	var group errgroup.Group
	group.SetLimit(inFlight)
	for i := range count {
		group.Go(func() error { return do(i) })
	}
	return group.Wait()
}
