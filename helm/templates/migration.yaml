apiVersion: batch/v1
kind: Job
metadata:
  {{- include "watchbill.metadata" (list . "migrate") | nindent 2 }}
  annotations:
    {{- /*
    A job that runs first may use nothing that the chart makes, and a bundled server is such a thing.
    A rollback needs none, as migrations only add.
    */}}
    helm.sh/hook: {{ ternary "post-install,post-upgrade" "pre-install,pre-upgrade" .Values.postgres.bundled }}
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
    {{- /* Argo CD obeys these instead: Secrets and servers, then the job, then gateways and workers. */}}
    argocd.argoproj.io/hook: Sync
    argocd.argoproj.io/hook-delete-policy: BeforeHookCreation
    argocd.argoproj.io/sync-wave: "1"
spec:
  backoffLimit: 1
  template:
    {{- include "watchbill.pod" (list . "migrate") | nindent 4 }}
      restartPolicy: Never
      containers:
        - {{ include "watchbill.migrate" . | indent 10 | trim }}
