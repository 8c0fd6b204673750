package e2e

import (
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/hawser-cd/hawser/api/v1alpha1"
	"github.com/hawser-cd/hawser/internal/cli"
)

// installKind serves another project's kind with no controller, and returns the manifest of one object named web.
func installKind(group, version, kind string) string {
	GinkgoHelper()
	plural := strings.ToLower(kind) + "s"
	create("", fmt.Sprintf(`apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[1]s.%[2]s}
spec:
  group: %[2]s
  scope: Namespaced
  names: {kind: %[3]s, plural: %[1]s}
  versions:
  - name: %[4]s
    served: true
    storage: true
    subresources: {status: {}}
    schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
`, plural, group, kind, version))
	Eventually(func() string { return kubectl("api-resources", "--api-group", group) }).Should(ContainSubstring(plural))
	return fmt.Sprintf("apiVersion: %s/%s\nkind: %s\nmetadata: {name: web}\nspec: {size: 1}\n", group, version, kind)
}

var _ = Describe("The health of other projects' kinds", func() {
	It("holds a wave for a Rollout's first status, and follows the actions on it", func() {
		sh := adminShell()
		app := newApp(files{"web.yaml": installKind("argoproj.io", "v1alpha1", "Rollout"), "after.yaml": configMap("after", "1", "sync-wave=1")})
		rollout := app.Object("argoproj.io/v1alpha1/Rollout", "web")
		act := func(name string) { sh.Run("app actions run --kind Rollout", app.Name, name) }
		app.Await(BeWaiting("Rollout", "not reported"), HaveHealth(v1alpha1.HealthProgressing))
		Expect(app.Object("ConfigMap", "after").Exists()).To(BeFalse())
		rollout.PatchStatus(`status: {phase: Healthy, stableRS: old, currentPodHash: old}`)
		app.Await(BeSettled())

		By("promoting a paused update")
		rollout.PatchStatus(`status: {phase: Paused, currentPodHash: new, controllerPause: true, pauseConditions: [{reason: CanaryPauseStep}]}`)
		app.Await(HaveHealth(v1alpha1.HealthSuspended))
		act("promote")
		Expect(rollout.Field("status")()).NotTo(HaveKey("pauseConditions"))
		app.Await(HaveHealth(v1alpha1.HealthProgressing))

		By("aborting it")
		act("abort")
		app.Await(HaveHealth(v1alpha1.HealthDegraded))
		Expect(sh.Exits(cli.ExitTimeout, "app wait --timeout 2", app.Name)).To(ContainSubstring("aborted"))

		By("retrying it")
		act("retry")
		act("promote-full")
		Expect(rollout.Field("status")()).To(And(HaveKeyWithValue("abort", false), HaveKeyWithValue("promoteFull", true)))
		rollout.PatchStatus(`status: {phase: Healthy, stableRS: new, controllerPause: null}`)
		act("restart")
		app.Refresh()
		Expect(app.Await(BeSettled()).Annotations).NotTo(HaveKey(v1alpha1.OverridesAnnotation))
		Expect(rollout.Field("spec")()).To(HaveKey("restartAt"))
	})

	It("fails a wave on an ExternalSecret that cannot sync, and refreshes it", func() {
		app := newApp(files{"web.yaml": installKind("external-secrets.io", "v1", "ExternalSecret"), "after.yaml": configMap("after", "1", "sync-wave=1")}, withoutRetry)
		secret := app.Object("external-secrets.io/v1/ExternalSecret", "web")
		app.Await(BeWaiting("ExternalSecret"))
		secret.PatchStatus(`status: {conditions: [{type: Ready, status: "False", reason: SecretSyncedError, message: no such key}]}`)
		app.Await(BeFailing("Degraded", "no such key"))
		Expect(app.Object("ConfigMap", "after").Exists()).To(BeFalse())

		adminShell().Run("app actions run --kind ExternalSecret", app.Name, "refresh")
		Expect(secret.Get().GetAnnotations()).To(HaveKey("force-sync"))
	})
})
