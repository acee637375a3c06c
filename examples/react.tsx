// React Three Fiber: <RTGI /> takes over the drawing of a Canvas, which here draws only on demand. Click the ball.
import { Canvas } from '@react-three/fiber';
import { StrictMode, useState, type ReactNode } from 'react';
import { createRoot } from 'react-dom/client';
import { RTGI } from 'three-rtgi/react';
import { PCFShadowMap, WebGPURenderer } from 'three/webgpu';

function App(): ReactNode {
  const [isRed, setRed] = useState(true);
  return (
    <Canvas
      frameloop="demand"
      gl={({ canvas }) => new WebGPURenderer({ canvas: canvas as HTMLCanvasElement }).init()}
      // React Three Fiber's default type of shadow map is gone from three, which would warn of it.
      shadows={{ enabled: false, type: PCFShadowMap }}
      camera={{ position: [0, 2.5, 5], fov: 45 }}
    >
      <RTGI />
      <directionalLight position={[-1, 1, 0.3]} intensity={3} />
      <hemisphereLight args={['#88aaff', 'black', 0.4]} />
      <mesh position-y={-1.05}>
        <boxGeometry args={[20, 0.1, 20]} />
        <meshStandardMaterial color="#dddddd" />
      </mesh>
      <mesh onClick={() => setRed(!isRed)}>
        <sphereGeometry />
        <meshStandardMaterial color={isRed ? '#ff3010' : '#10d040'} />
      </mesh>
    </Canvas>
  );
}

const root = document.body.appendChild(document.createElement('div'));
root.style.height = '100%';
createRoot(root).render(
  <StrictMode>
    <App />
  </StrictMode>,
);
