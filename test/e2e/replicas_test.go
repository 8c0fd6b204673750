package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/golang-jwt/jwt/v5"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/hawser-cd/hawser/api/v1alpha1"
	"github.com/hawser-cd/hawser/test/harness"
)

var _ = Describe("A replica", func() {
	start := func(controllers string, env ...string) *harness.Manager {
		GinkgoHelper()
		replica := must(cluster.StartManager(ctx, harness.ManagerOptions{
			Installed: true, Direct: true, Env: env, Args: []string{"--leader-elect", "--controllers=" + controllers},
		}))
		DeferCleanup(replica.Stop)
		return replica
	}

	It("that runs only some controllers leaves the rest to another, and hands its own over when it stops", func() {
		Expect(manager.Stop()).To(Succeed())
		server := start("server")
		first := start("source,render")
		Eventually(first.Log).Should(MatchRegexp(`Starting workers.*"controller":"source"`))
		second := start("all,-server")
		app := deployApp(files{"a.yaml": configMap("a", "1")})
		Expect(server.Log()).NotTo(ContainSubstring("leader lease"))
		Expect(second.Log()).NotTo(MatchRegexp(`Starting workers.*"controller":"source"`))

		Expect(first.Stop()).To(Succeed())
		must(app.Repo.Commit(files{"a.yaml": configMap("a", "2")}))
		app.Refresh()
		Eventually(app.Value("a")).Should(Equal("2"))
	})

	It("keeps the machine's time, whatever the variable of the fault tests says", func() {
		offset := filepath.Join(GinkgoT().TempDir(), "offset")
		Expect(os.WriteFile(offset, []byte("240h"), 0o600)).To(Succeed())
		admin := asAdmin()
		admin.Server = "http://" + start("server", "HAWSER_TEST_CLOCK_OFFSET_FILE="+offset).Addresses.HTTP
		var claims jwt.RegisteredClaims
		_, _, err := jwt.NewParser().ParseUnverified(admin.Login().Token, &claims)
		Expect(err).NotTo(HaveOccurred())
		Expect(claims.IssuedAt.Time).To(BeTemporally("~", time.Now(), time.Hour))
	})
})

var _ = Describe("A change of the settings", func() {
	It("that hides Argo CD's raises a condition with the hidden keys", func() {
		const condition = "IgnoredSettingsWarning"
		value, app := newCanary(), deployApp(files{"a.yaml": configMap("a", "1")})
		setKey("ConfigMap", "argocd-cm", "timeout.reconciliation", "200s")
		setKey("ConfigMap", "hawser-cm", "url", "https://hawser.example.com")
		setKey("Secret", "argocd-notifications-secret", "slack-token", value)
		setKey("Secret", "hawser-notifications-secret", "other", "1")
		app.Await(HaveCondition(condition, "argocd-cm", "timeout.reconciliation"))
		Eventually(func() []any {
			conditions, _ := objectOf("AppProject", harness.Namespace, v1alpha1.DefaultProject).Field("status", "conditions")().([]any)
			return conditions
		}).Should(ContainElement(HaveKeyWithValue("message", MatchRegexp("timeout.reconciliation.*slack-token"))))
		expectNoLeak(value)

		setKey("ConfigMap", "hawser-cm", "timeout.reconciliation", "200s")
		app.Await(Not(HaveCondition(condition)))
	})

	It("that removes an account ends its session, although the next one adds it again at once", func() {
		user := asAccount()
		objectOf("ConfigMap", harness.Namespace, "hawser-cm").Patch("data: {accounts." + user.Name + ": null}")
		objectOf("ConfigMap", harness.Namespace, "hawser-cm").Patch("data: {accounts." + user.Name + ": login, accounts.witness: login}")
		admin := asAdmin()
		Eventually(func() int { return admin.Call("GET /account/witness", "").Status }).Should(Equal(http.StatusOK))
		Eventually(func() int { return user.Call("GET /account", "").Status }).Should(Equal(http.StatusUnauthorized))
		user.Login().Do("GET /account", "")
	})
})
