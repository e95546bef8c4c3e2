{{- /* A hook that runs first cannot use a bundled server. With one, each pod waits for it and migrates. */}}
{{- if not .Values.postgres.bundled }}
apiVersion: batch/v1
kind: Job
metadata:
  {{- include "watchbill.metadata" (list . "migrate") | nindent 2 }}
  annotations:
    {{- /* A rollback needs none, as migrations only add. */}}
    helm.sh/hook: pre-install,pre-upgrade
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
{{- end }}
