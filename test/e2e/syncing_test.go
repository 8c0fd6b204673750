package e2e

import (
	"fmt"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"

	"github.com/hawser-cd/hawser/api/v1alpha1"
	"github.com/hawser-cd/hawser/test/harness"
	"github.com/hawser-cd/hawser/test/harness/standin"
)

// What the specs of waves, hooks, operations and deletion share.

func hookJob(name, image string, annotations ...string) string {
	return "apiVersion: batch/v1\nkind: Job\n" + metadata(name, annotations) +
		fmt.Sprintf("spec:\n  template: {spec: {restartPolicy: Never, containers: [{name: main, image: %q}]}}\n", image)
}

func generated(manifest string) string {
	return strings.Replace(manifest, "  name:", "  generateName:", 1)
}

func volumeClaim(name string, annotations ...string) string {
	return "apiVersion: v1\nkind: PersistentVolumeClaim\n" + metadata(name, annotations) +
		"spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}\n"
}

func placedIn(namespace, manifest string) string {
	return strings.Replace(manifest, "metadata:\n", "metadata:\n  namespace: "+namespace+"\n", 1)
}

// toyCRD defines the kind Toy in a group. Its objects may have a spec.size and any status.
func toyCRD(group string, annotations ...string) string {
	return "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\n" + metadata("toys."+group, annotations) + fmt.Sprintf(`spec:
  group: %s
  scope: Namespaced
  names: {kind: Toy, plural: toys}
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec: {type: object, properties: {size: {type: integer}}}
          status: {type: object, x-kubernetes-preserve-unknown-fields: true}
`, group)
}

// twoVersionToyCRD adds v1beta1, which lacks the defaulted spec.mode of v1.
func twoVersionToyCRD(group string) string {
	crd := toyCRD(group)
	beta := strings.NewReplacer("name: v1", "name: v1beta1", "storage: true", "storage: false").Replace(crd[strings.Index(crd, "  - name: v1"):])
	return strings.Replace(crd, "properties: {size:", "properties: {mode: {type: string, default: fast}, size:", 1) + beta
}

func toy(group, name string, annotations ...string) string {
	return "apiVersion: " + group + "/v1\nkind: Toy\n" + metadata(name, annotations) + "spec: {size: 1}\n"
}

// toyGroup returns an API group of the spec's own, and removes its CRD afterwards.
func toyGroup() string {
	group := unique("g") + ".example.com"
	DeferCleanup(func() {
		Eventually(objectOf("CustomResourceDefinition", "", "toys."+group).discard).Should(BeFalse())
	})
	return group
}

// heldApp is newApp with no stand-in: the spec finishes each workload and Job itself.
func heldApp(content files, options ...option) *testApp {
	GinkgoHelper()
	app := planApp(newRepo(content))
	app.HoldWorkloads(true)
	return app.Create(options...)
}

// sibling creates an Application of another folder, in the same repository and destination.
func (a *testApp) sibling(path string, options ...option) *testApp {
	GinkgoHelper()
	return (&testApp{Name: unique("app"), Namespace: a.Namespace, Repo: a.Repo}).Create(append(options, atPath(path))...)
}

func (a *testApp) awaitJob(name string) *batchv1.Job {
	GinkgoHelper()
	Eventually(a.Object("Job", name).Exists).Should(BeTrue())
	return typed[batchv1.Job](a.Object("Job", name))
}

func (a *testApp) finishJob(name string) {
	GinkgoHelper()
	Expect(standin.MarkReady(ctx, cluster.Client, a.awaitJob(name))).To(Succeed())
}

func (a *testApp) failJob(name string) {
	GinkgoHelper()
	Expect(standin.FailJob(ctx, cluster.Client, a.awaitJob(name))).To(Succeed())
}

func (a *testApp) image(name string) func() string {
	return func() string {
		if live := typed[appsv1.Deployment](a.Object("Deployment", name)); live != nil {
			return live.Spec.Template.Spec.Containers[0].Image
		}
		return ""
	}
}

// rollOut waits until a Deployment has an image, and marks it ready.
func (a *testApp) rollOut(name, image string) {
	GinkgoHelper()
	Eventually(a.image(name)).Should(Equal(image))
	a.finishRollout(name)
}

// finishRollout makes a held Deployment ready.
func (a *testApp) finishRollout(name string) {
	GinkgoHelper()
	Expect(standin.MarkReady(ctx, cluster.Client, typed[appsv1.Deployment](a.Object("Deployment", name)))).To(Succeed())
}

func (a *testApp) approveDeletions() {
	GinkgoHelper()
	// An approval has whole seconds, and must differ from the one before.
	last := a.Get().Annotations[v1alpha1.DeletionApprovedAnnotation]
	now := func() string { return time.Now().UTC().Format(time.RFC3339) }
	Eventually(now).ShouldNot(Equal(last))
	a.Link("Application").Annotate(v1alpha1.DeletionApprovedAnnotation, now())
}

// resource returns what the Application's status says of an object.
func (a *testApp) resource(name string) func() v1alpha1.ResourceStatus {
	return func() v1alpha1.ResourceStatus {
		resources := a.Get().Status.Resources
		if place := slices.IndexFunc(resources, func(r v1alpha1.ResourceStatus) bool { return r.Name == name }); place >= 0 {
			return resources[place]
		}
		return v1alpha1.ResourceStatus{}
	}
}

// namesOf returns the objects that got a verb for real, in order.
func namesOf(log harness.Requests, verb string) []string {
	var names []string
	for _, request := range log.Workloads().Real() {
		if request.Verb == verb {
			names = append(names, request.Name)
		}
	}
	return names
}

func retrying(limit int64) option {
	return withSpec(fmt.Sprintf("syncPolicy: {retry: {limit: %d, backoff: {duration: 1ms, factor: 1}}}", limit))
}

var withoutRetry = retrying(0)
