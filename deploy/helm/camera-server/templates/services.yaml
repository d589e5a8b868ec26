# Any replica. It redirects a request for a camera to the one that has it.
apiVersion: v1
kind: Service
metadata:
  name: {{ include "camera-server.name" . }}
  labels: {{- include "camera-server.labels" . | nindent 4 }}
spec:
  type: {{ .Values.service.type }}
  selector: {{- include "camera-server.selector" . | nindent 4 }}
  # The page asks for the pictures of the replica that gave it its list.
  sessionAffinity: ClientIP
  ports:
    - name: web
      port: {{ .Values.service.port }}
      targetPort: web
    {{- with get .Values.server "rtsp-port" }}
    # RTSP is not redirected. With several replicas, ask the one that has the camera.
    - name: rtsp
      port: {{ int . }}
      targetPort: rtsp
    {{- end }}
---
# A name for each replica.
apiVersion: v1
kind: Service
metadata:
  name: {{ include "camera-server.name" . }}-pods
  labels: {{- include "camera-server.labels" . | nindent 4 }}
spec:
  clusterIP: None
  selector: {{- include "camera-server.selector" . | nindent 4 }}
  ports:
    - name: web
      port: 8080
    {{- with get .Values.server "rtsp-port" }}
    - name: rtsp
      port: {{ int . }}
    {{- end }}
